#include "index/nearest.h"

#include "base/fast_math.h"

namespace pyrec {
namespace {

// Items that a walk keeps: for each one wanted, and for e times the catalogue.
constexpr float kBreadthForAnItem = 1.2f, kBreadthForItems = 3.5f;
constexpr float kBreadthFromLinks = 1.5f;  // in place of the second, since an item's own links are a close start
constexpr float kLean = 0.4f;              // about 1 less the cosine of a near item
// Items that are only as near as chance brings some are no neighbours of each other, so a walk misses them. Cells are
// swept unless the n-th lies beyond that: for a query that has no links of its own, by this many spreads.
constexpr float kBeyondChance = 1, kBestByChance = 10;     // the second counts items
constexpr float kSweptReach = 2;                           // deviations by which an estimate in a cell may fall short
constexpr size_t kFirstCells = 12, kMoreCells = 4;         // are ranked, and then so many times as many
constexpr size_t kSweptTogether = 256;                     // items
constexpr size_t kWidestWalk = 640, kScannedItems = 2000;  // past the first, or below the second, a scan is quicker
constexpr size_t kStartingCells = 3;
constexpr float kLikelyCosine = 0.6f;  // of a near item, which ranks the cells
constexpr float kReach = 2.5f;         // deviations by which a sign estimate may fall short

}  // namespace

Probe::Probe(const Catalogue& catalogue, std::span<const float> vector)
    : catalogue_(catalogue), codes_(catalogue.codes()) {
  for (const float value : catalogue.placed(vector.data())) query_.push_back(static_cast<int16_t>(value * (kUnit - 1)));
  aim();
}

Probe::Probe(const Catalogue& catalogue, Slot item)
    : catalogue_(catalogue), codes_(catalogue.codes()), query_(codes_.width()), item_(item) {
  codes_.as_query(item, query_.data());
  aim();
}

Probe::Probe(const Catalogue& catalogue, const int16_t* query)
    : catalogue_(catalogue), codes_(catalogue.codes()), query_(query, query + codes_.width()), guide_(query_) {}

// The codes are centred, and the callers' own cosine favours items toward the centre, so the guide leans that way.
void Probe::aim() {
  guide_ = query_;
  if (!catalogue_.space().metric.empty()) return;
  const Projection& projection = catalogue_.projection();
  const int16_t* centre = projection.centre_query();
  int32_t product = 0;
  for (size_t i = 0; i < query_.size(); ++i) product += query_[i] * centre[i];
  const float to_centre = static_cast<float>(product) / (kUnit * kUnit), across = projection.radius(0);
  radius_ = projection.radius(to_centre);
  shared_ = std::max(1 - across * across, 0.0f);
  const float lean = kLean * std::sqrt(shared_) * radius_;
  const float length = std::sqrt(1 + lean * lean + 2 * lean * to_centre) * (1 + 1 / kUnit);
  for (size_t i = 0; i < query_.size(); ++i) guide_[i] = static_cast<int16_t>((query_[i] + lean * centre[i]) / length);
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
  for (const auto& prospect : cells.prospects({guide_.data(), codes_.width()}, kLikelyCosine, kStartingCells))
    slots.insert(slots.end(), cells.members(prospect.cell).begin(), cells.members(prospect.cell).end());
  return slots;
}

std::vector<Slot> Probe::around(const ItemFilter& filter, size_t n, float effort) const {
  const float spare = (item_ == kNoSlot ? kBreadthForItems : kBreadthFromLinks) *
                      log_one_plus(static_cast<float>(codes_.size()) / kScannedItems);
  const float wanted = (1 + shared_) * (effort * spare + kBreadthForAnItem * static_cast<float>(n)) + 1;
  const float breadth = wanted / filter.share() + static_cast<float>(filter.excluded().size());
  if (breadth <= kWidestWalk * std::max(effort, 1.0f) && filter.most_fitting() > kScannedItems) {
    std::vector<Neighbour> best =
        nearest_to(guide_.data(), codes_, catalogue_.graph(), starts(), static_cast<size_t>(breadth), item_);
    std::erase_if(best, [&](const Neighbour& near) { return !filter.allows(near.slot); });
    if (best.size() >= n && static_cast<float>(best.size()) > wanted / 2) {
      if (n) sweep(filter, n, effort, best);
      std::vector<Slot> slots(best.size());
      std::ranges::transform(best, slots.begin(), &Neighbour::slot);
      return slots;
    }
  }
  return scan(filter, static_cast<size_t>(wanted));
}

// Adds what a walk missed, from each cell that may well hold an item as near as the n-th. `best` stays in order.
void Probe::sweep(const ItemFilter& filter, size_t n, float effort, std::vector<Neighbour>& best) const {
  const Cells& cells = catalogue_.space().cells;
  const float care = std::sqrt(std::sqrt(effort)), spread = catalogue_.space().spread * care;
  const float chance = std::sqrt(2 * log_one_plus(static_cast<float>(codes_.size()) / kBestByChance)) * spread;
  if (best[n - 1].cosine > chance + (item_ == kNoSlot ? kBeyondChance * spread : 0)) return;
  const ScanQuery query(guide_.data(), codes_.width());
  const auto look_in = [&](const Cells::Prospect& prospect, size_t first, std::span<const Slot> members) {
    float cosines[kSweptTogether], variances[kSweptTogether];
    uint32_t places[kSweptTogether + kSpare];
    cells.estimate(query, prospect, first, {cosines, members.size()}, variances);
    const std::span likely(places, kernels().contenders(cosines, variances, members.size(), kSweptReach * care,
                                                        best[n - 1].cosine, places));
    for (const uint32_t place : likely) codes_.fetch(members[place]);
    for (const uint32_t place : likely) {
      const Slot slot = members[place];
      const float cosine = codes_.cosine(guide_.data(), slot);
      if (cosine <= best.back().cosine || slot == item_ || !filter.allows(slot)) continue;
      if (std::ranges::count(best, slot, &Neighbour::slot)) continue;
      best.pop_back();
      best.insert(std::ranges::upper_bound(best, cosine, std::greater{}, &Neighbour::cosine), {cosine, slot});
    }
  };
  std::vector<bool> swept(cells.size());
  for (size_t n_cells = kFirstCells;; n_cells *= kMoreCells) {
    const float bar = best[n - 1].cosine;
    const std::vector<Cells::Prospect> prospects = cells.prospects(query, bar, n_cells);
    for (size_t i = 0; i < prospects.size(); ++i) {
      if (prospects[i].shortfall + best[n - 1].cosine - bar > chance) return;
      if (swept[prospects[i].cell]) continue;
      swept[prospects[i].cell] = true;
      if (i + 1 < prospects.size()) cells.fetch(prospects[i + 1].cell);
      const auto members = cells.members(prospects[i].cell);
      for (size_t at = 0; at < members.size(); at += kSweptTogether)
        look_in(prospects[i], at, members.subspan(at, std::min(kSweptTogether, members.size() - at)));
    }
    if (n_cells >= cells.size()) return;
  }
}

// Estimates from signs pick n items, and the worst of those is the bar for the rest.
std::vector<Slot> Probe::scan(const ItemFilter& filter, size_t n) const {
  std::vector<Slot> slots = filter.fitting();
  std::erase_if(slots, [&](Slot slot) { return slot == item_ || filter.excludes(slot); });
  if (slots.size() <= 4 * n) return slots;
  const CoarseQuery coarse(guide_.data(), codes_.width(), 1);
  std::vector<int32_t> sums(slots.size());
  codes_.sign_sums(coarse, slots, sums.data());
  std::vector<int32_t> sorted = sums;
  const auto nth = sorted.begin() + static_cast<ptrdiff_t>(n);
  std::ranges::nth_element(sorted, nth, std::greater{});
  std::vector<float> cosines;
  for (size_t i = 0; i < slots.size(); ++i)
    if (sums[i] >= *nth) cosines.push_back(codes_.cosine(guide_.data(), slots[i]));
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
