#include "index/graph.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/scratch.h"
#include "index/beam.h"

namespace pyrec {
namespace {

// Items kept in the search for a new item's links and for an older one's: recall holds as items turn over.
constexpr size_t kInsertBreadth = 56, kRenewalBreadth = 32;
constexpr size_t kRelinkedPerTask = 256;

// HNSW's rule, relaxed: skip a candidate that is clearly nearer to a chosen link than to the item. The candidates
// that are left over fill the remaining places, nearest first.
void choose_links(const Codes& codes, Slot slot, std::span<const Neighbour> candidates, Slot* links) {
  constexpr float kClearly =
      1.1f;  // a ratio of distances: above 1, more near links stay, and a resumed search needs them
  constexpr float kDuplicate = 1e-3f;  // a distance: copies of one item must not take every link
  std::array<Slot, Graph::kDegree> skipped;
  size_t n = 0, n_skipped = 0;
  Scratch<int16_t, Graph::kChosen * 384> queries(Graph::kChosen * codes.width());
  for (const Neighbour& candidate : candidates) {
    bool covered = n == Graph::kChosen;
    for (size_t i = 0; i < n && !covered; ++i) {
      const float distance = 1 - codes.cosine(&queries[i * codes.width()], candidate.slot);
      covered = distance * kClearly < 1 - candidate.cosine || distance < kDuplicate;
    }
    if (!covered) {
      codes.as_query(candidate.slot, &queries[n * codes.width()]);
      links[n++] = candidate.slot;
    } else if (n_skipped < skipped.size()) {
      skipped[n_skipped++] = candidate.slot;
    }
  }
  for (size_t i = 0; n < Graph::kDegree; ++i) links[n++] = i < n_skipped ? skipped[i] : slot;
}

}  // namespace

std::vector<Slot> entry_points(size_t extent, size_t n) {
  std::vector<Slot> slots(std::min(n, extent));
  for (size_t i = 0; i < slots.size(); ++i) slots[i] = static_cast<Slot>(i * extent / slots.size());
  return slots;
}

Graph::Graph(std::span<const uint32_t> links, size_t n, size_t degree) {
  grow(n);
  for (Slot slot = 0; slot < n; ++slot)
    for (size_t i = 0; i < std::min(degree, kDegree); ++i)
      if (const uint32_t link = links[slot * degree + i]; link < n) row(slot)[i] = link;
}

void Graph::grow(size_t n) {
  const size_t before = size();
  links_.resize(std::max(n, before) * kDegree);
  for (size_t slot = before; slot < n; ++slot) std::fill_n(&links_[slot * kDegree], kDegree, static_cast<Slot>(slot));
}

// Where `owner` ranks `link` among its chosen links, or kChosen.
size_t Graph::rank_of(Slot link, Slot owner) const {
  const auto chosen = links(owner).first<kChosen>();
  return link == owner ? kChosen + 1 : kernels().find(chosen.data(), kChosen, link);
}

// Asks the item's link of this rank to lead back to it, in place of the link that needs it least.
void Graph::link_back(Slot slot, size_t rank) {
  const Slot target = links(slot)[rank];
  if (target == slot || std::ranges::count(links(target), slot)) return;
  Slot* places = row(target);
  for (const Slot other : links(target).last<kDegree - kChosen>()) prefetch(links(other).data());
  size_t victim = 0, worst = rank;
  for (size_t place = kDegree; place-- > kChosen && worst < kChosen;) {
    if (const size_t held = rank_of(target, places[place]); held > worst) {
      worst = held;
      victim = place;
    }
  }
  if (victim) places[victim] = slot;
}

Graph Graph::relinked(const Codes& codes, size_t breadth, size_t threads, float share) const {
  Graph result = *this;
  ++result.renewals_;  // so that the next share is another
  const auto is_due = [&](Slot slot) {
    return static_cast<float>(mix(uint64_t{renewals_} << 32 | slot) >> 40) < share * 0x1p24f;
  };
  parallel_for((size() + kRelinkedPerTask - 1) / kRelinkedPerTask, threads, [&](size_t task) {
    for (auto slot = static_cast<Slot>(task * kRelinkedPerTask); slot < std::min(size(), (task + 1) * kRelinkedPerTask);
         ++slot)
      if (is_due(slot))
        choose_links(
            codes, slot,
            codes.has_vector(slot) ? nearest_to(slot, codes, *this, links(slot), breadth) : std::vector<Neighbour>(),
            result.row(slot));
  });
  for (Slot slot = 0; slot < size(); ++slot) {
    // An item that has kept its links is led back to again by those that chose anew.
    const auto is_asked = [&](Slot link) { return is_due(slot) || is_due(link); };
    const auto chosen = result.links(slot).first<kChosen>();
    for (const Slot link : chosen)
      if (is_asked(link)) result.fetch(link);
    for (size_t rank = 0; rank < kChosen; ++rank)
      if (is_asked(chosen[rank])) result.link_back(slot, rank);
  }
  return result;
}

void Graph::set_links(const Codes& codes, Slot slot, std::span<const Slot, kDegree> chosen) {
  std::array<Slot, kDegree - kChosen> leading_back;
  std::ranges::copy(links(slot).last<leading_back.size()>(), leading_back.begin());
  for (const Slot other : leading_back) fetch(other);
  for (const Slot other : chosen.first<kChosen>()) fetch(other);
  std::ranges::copy(chosen, row(slot));
  for (const Slot other : leading_back)
    if (const size_t rank = rank_of(slot, other); rank < kChosen && codes.live(other)) link_back(other, rank);
  for (size_t rank = 0; rank < kChosen; ++rank) link_back(slot, rank);
}

Graph::Insertion Graph::plan(const Codes& codes, const int16_t* vector, std::span<const Slot> starts, Slot slot,
                             size_t n_before) const {
  const auto search = [&](auto subject, std::span<const Slot> from, auto... options) {
    std::vector<Neighbour> nearest = nearest_to(subject, codes, *this, from, options...);
    if (nearest.size() >= kChosen) return nearest;
    // Most slots are free, and the starts missed the rest.
    return nearest_to(subject, codes, *this, entry_points(size(), size()), options...);
  };
  Insertion plan;
  plan.nearest = search(vector, starts, kInsertBreadth, slot);
  const Slot other = below(mix(static_cast<uint32_t>(renewals_ + n_before)) >> 32, size());
  if (other == size() || !codes.has_vector(other)) return plan;
  choose_links(codes, plan.renewed = other, search(other, links(other), kRenewalBreadth), plan.renewed_links.data());
  return plan;
}

void Graph::insert(const Codes& codes, Slot slot, Insertion plan, std::span<const Slot> since) {
  grow(codes.size());
  if (!codes.has_vector(slot)) return;
  ++renewals_;
  const auto is_later = [=](Slot item) { return std::ranges::count(since, item) > 0; };
  if (plan.renewed != kNoSlot && plan.renewed != slot && !is_later(plan.renewed))
    set_links(codes, plan.renewed, plan.renewed_links);

  std::vector<Neighbour>& nearest = plan.nearest;
  std::erase_if(nearest, [&](const Neighbour& item) { return is_later(item.slot); });
  int16_t query[kMaxDimension];
  codes.as_query(slot, query);
  for (const Slot item : since) {
    const float cosine = codes.cosine(query, item);
    nearest.insert(std::ranges::lower_bound(nearest, cosine, std::greater{}, &Neighbour::cosine), {cosine, item});
  }
  nearest.resize(std::min(nearest.size(), kInsertBreadth));
  std::array<Slot, kDegree> chosen;
  choose_links(codes, slot, nearest, chosen.data());
  set_links(codes, slot, chosen);
}

void Graph::bypass(const Codes& codes, Slot slot) {
  std::array<Slot, kDegree> around;
  std::ranges::copy(links(slot), around.begin());
  std::fill_n(row(slot), kDegree, slot);
  for (const Slot neighbour : around) codes.fetch(neighbour);
  int16_t query[kMaxDimension];
  for (const Slot neighbour : around) {
    Slot* place = std::find(row(neighbour), row(neighbour) + kDegree, slot);
    if (!codes.live(neighbour) || place == row(neighbour) + kDegree) continue;
    codes.as_query(neighbour, query);
    Neighbour best{kBarred, neighbour};
    for (const Slot other : around) {
      if (other == neighbour || !codes.live(other) || std::ranges::count(links(neighbour), other)) continue;
      if (const float cosine = codes.cosine(query, other); cosine > best.cosine) best = {cosine, other};
    }
    *place = best.slot;
  }
}

void Graph::transfer(Archive& archive) {
  archive(links_, renewals_);
  archive.require(links_.size() % kDegree == 0 && (links_.empty() || std::ranges::max(links_) < size()),
                  "a link leads nowhere");
}

}  // namespace pyrec
