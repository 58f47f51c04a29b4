#include "index/nearest.h"

#include "index/beam.h"

namespace pyrec {
namespace {

// Items. A walk goes by the centred cosine, so it must reach well past the n that the plain one will choose.
constexpr float kBreadth = 44, kBreadthForAnItem = 2;
constexpr size_t kWidestWalk = 640, kScannedItems = 2000;  // past the first, or below the second, a scan is quicker
constexpr size_t kStartingCells = 6;
constexpr float kLikelyCosine = 0.6f;  // of a near item, which ranks the cells
constexpr float kReach = 2.5f;         // deviations by which a sign estimate may fall short

}  // namespace

Probe::Probe(const Catalogue& catalogue, std::span<const float> vector)
    : catalogue_(catalogue), codes_(catalogue.codes()) {
  for (const float value : catalogue.placed(vector.data())) query_.push_back(static_cast<int16_t>(value * (kUnit - 1)));
  radius_ = radius_of_query();
}

Probe::Probe(const Catalogue& catalogue, Slot item)
    : catalogue_(catalogue), codes_(catalogue.codes()), query_(codes_.width()), item_(item) {
  codes_.as_query(item, query_.data());
  radius_ = radius_of_query();
}

Probe::Probe(const Catalogue& catalogue, const int16_t* query)
    : catalogue_(catalogue), codes_(catalogue.codes()), query_(query, query + codes_.width()) {}

float Probe::radius_of_query() const {
  const int16_t* centre = catalogue_.projection().centre_query();
  int64_t product = 0;
  for (size_t i = 0; i < query_.size(); ++i) product += query_[i] * centre[i];
  return catalogue_.projection().radius(static_cast<float>(product) / (kUnit * kUnit));
}

float Probe::cosine(Slot slot) const {
  const float centred = codes_.cosine(query_.data(), slot);
  if (!catalogue_.space().metric.empty()) return centred;
  const Projection& projection = catalogue_.projection();
  const float radius = projection.radius(codes_.cosine(projection.centre_query(), slot));
  return std::clamp(1 - (radius * radius + radius_ * radius_) / 2 + radius * radius_ * centred, -1.0f, 1.0f);
}

std::vector<Slot> Probe::starts() const {
  if (item_ != kNoSlot) return {catalogue_.graph().links(item_).begin(), catalogue_.graph().links(item_).end()};
  const Cells& cells = catalogue_.space().cells;
  std::vector<Slot> slots;
  for (const auto& prospect : cells.prospects({query_.data(), codes_.width()}, kLikelyCosine, kStartingCells))
    slots.insert(slots.end(), cells.members(prospect.cell).begin(), cells.members(prospect.cell).end());
  return slots;
}

std::vector<Slot> Probe::around(const ItemFilter& filter, size_t n, float effort) const {
  const float wanted = std::max(effort * kBreadth, 1.0f) + kBreadthForAnItem * static_cast<float>(n);
  const float breadth = wanted / filter.share() + static_cast<float>(filter.excluded().size());
  if (breadth <= kWidestWalk * std::max(effort, 1.0f) && filter.most_fitting() > kScannedItems) {
    std::vector<Slot> slots;
    for (const Neighbour& near :
         nearest_to(query_.data(), codes_, catalogue_.graph(), starts(), static_cast<size_t>(breadth), item_))
      if (filter.allows(near.slot)) slots.push_back(near.slot);
    if (static_cast<float>(slots.size()) > wanted / 2) return slots;
  }
  return scan(filter, static_cast<size_t>(wanted));
}

// Estimates from signs pick n items, and the worst of those is the bar for the rest.
std::vector<Slot> Probe::scan(const ItemFilter& filter, size_t n) const {
  std::vector<Slot> slots = filter.fitting();
  std::erase_if(slots, [&](Slot slot) { return slot == item_ || filter.excludes(slot); });
  if (slots.size() <= 4 * n) return slots;
  const CoarseQuery coarse(query_.data(), codes_.width(), 1);
  std::vector<int32_t> sums(slots.size());
  codes_.sign_sums(coarse, slots, sums.data());
  std::vector<int32_t> sorted = sums;
  const auto nth = sorted.begin() + static_cast<ptrdiff_t>(n);
  std::ranges::nth_element(sorted, nth, std::greater{});
  std::vector<float> cosines;
  for (size_t i = 0; i < slots.size(); ++i)
    if (sums[i] >= *nth) cosines.push_back(codes_.cosine(query_.data(), slots[i]));
  const auto bar = cosines.begin() + static_cast<ptrdiff_t>(n / 2);
  std::ranges::nth_element(cosines, bar, std::greater{});
  const float least = (*bar - kReach * std::sqrt(coarse.variance()) - coarse.offset()) / coarse.slope();
  size_t kept = 0;
  for (size_t i = 0; i < slots.size(); ++i)
    if (sums[i] >= *nth || static_cast<float>(sums[i]) > least) slots[kept++] = slots[i];
  slots.resize(kept);
  return slots;
}

}  // namespace pyrec
