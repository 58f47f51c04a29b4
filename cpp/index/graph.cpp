#include "index/graph.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "index/beam.h"

namespace pyrec {
namespace {

constexpr size_t kInsertBreadth =
    72;  // items kept in the search for a new item's links: recall holds as items turn over
constexpr size_t kEntryPoints = 512;  // items from which that search starts, so that one is near any subject
constexpr size_t kRelinkedPerTask = 256;

// HNSW's rule, relaxed: skip a candidate that is clearly nearer to a chosen link than to the item. The candidates
// that are left over fill the remaining places, nearest first.
void choose_links(const Codes& codes, Slot slot, std::span<const Neighbour> candidates, Slot* links) {
  constexpr float kClearly =
      1.1f;  // a ratio of distances: above 1, more near links stay, and a resumed search needs them
  constexpr float kDuplicate = 1e-3f;  // a distance: copies of one item must not take every link
  std::array<Slot, Graph::kDegree> skipped;
  size_t n = 0, n_skipped = 0;
  int16_t query[kMaxDimension];
  for (const Neighbour& candidate : candidates) {
    bool covered = n == Graph::kChosen;
    if (!covered) codes.as_query(candidate.slot, query);
    for (size_t i = 0; i < n && !covered; ++i) {
      const float distance = 1 - codes.cosine(query, links[i]);
      covered = distance * kClearly < 1 - candidate.cosine || distance < kDuplicate;
    }
    if (!covered) {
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
  return link == owner ? kChosen + 1 : static_cast<size_t>(std::ranges::find(chosen, link) - chosen.begin());
}

// Asks the item's link of this rank to lead back to it, in place of the link that needs it least.
void Graph::link_back(Slot slot, size_t rank) {
  const Slot target = links(slot)[rank];
  if (target == slot || std::ranges::count(links(target), slot)) return;
  Slot* places = row(target);
  size_t victim = 0, worst = rank;
  for (size_t place = kDegree; place-- > kChosen && worst < kChosen;) {
    if (const size_t held = rank_of(target, places[place]); held > worst) {
      worst = held;
      victim = place;
    }
  }
  if (victim) places[victim] = slot;
}

Graph Graph::relinked(const Codes& codes, size_t breadth, size_t threads) const {
  Graph result;
  result.grow(size());
  parallel_for((size() + kRelinkedPerTask - 1) / kRelinkedPerTask, threads, [&](size_t task) {
    for (auto slot = static_cast<Slot>(task * kRelinkedPerTask); slot < std::min(size(), (task + 1) * kRelinkedPerTask);
         ++slot)
      if (codes.has_vector(slot))
        choose_links(codes, slot, nearest_to(slot, codes, *this, links(slot), breadth), result.row(slot));
  });
  for (Slot slot = 0; slot < size(); ++slot) {
    for (const Slot link : result.links(slot).first<kChosen>()) result.fetch(link);
    for (size_t rank = 0; rank < kChosen; ++rank) result.link_back(slot, rank);
  }
  return result;
}

void Graph::relink(const Codes& codes, Slot slot, bool is_new) {
  std::vector<Slot> starts = entry_points(size(), is_new ? kEntryPoints : 0);
  starts.insert(starts.begin(), links(slot).begin(), links(slot).end());
  std::vector<Neighbour> nearest = nearest_to(slot, codes, *this, starts, kInsertBreadth);
  if (nearest.size() < kChosen)  // most slots are free, and the entry points missed the rest
    nearest = nearest_to(slot, codes, *this, entry_points(size(), size()), kInsertBreadth);
  const std::vector<Slot> leading_back(links(slot).begin() + kChosen, links(slot).end());
  choose_links(codes, slot, nearest, row(slot));
  for (const Slot other : leading_back)
    if (const size_t rank = rank_of(slot, other); rank < kChosen && codes.live(other)) link_back(other, rank);
  for (size_t rank = 0; rank < kChosen; ++rank) link_back(slot, rank);
}

void Graph::insert(const Codes& codes, Slot slot) {
  grow(codes.size());
  if (!codes.has_vector(slot)) return;
  relink(codes, slot, true);
  if (const Slot other = below(mix(renewals_++) >> 32, size()); codes.has_vector(other)) relink(codes, other, false);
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
