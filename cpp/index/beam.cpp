#include "index/beam.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pyrec {
namespace {

// Remembers recent slots in a fixed space. Forgetting one only costs a second look at it.
class Seen {
 public:
  Seen() { std::ranges::fill(cells_, kNoSlot); }
  bool add(Slot slot) {
    Slot& cell = cells_[slot * 0x9e3779b1u >> 20];
    const bool fresh = cell != slot;
    cell = slot;
    return fresh;
  }

 private:
  Slot cells_[4096];
};

}  // namespace

std::vector<Neighbour> nearest_to(const int16_t* query, const Codes& codes, const Graph& graph,
                                  std::span<const Slot> starts, size_t breadth, Slot skipped) {
  constexpr size_t kBatch = 4 * Graph::kDegree;  // links that are looked at together, so that their misses overlap
  const CoarseQuery coarse(query, codes.width(), 1);
  const float offset = coarse.offset() + std::sqrt(coarse.variance());
  Seen seen;
  std::vector<Neighbour> best, merged;
  // Among copies, each item prefers those just before it, so that links reach them all.
  const auto is_nearer = [=](const Neighbour& a, const Neighbour& b) {
    return a.cosine > b.cosine || (a.cosine == b.cosine && skipped - a.slot < skipped - b.slot);
  };

  const auto look_at = [&](std::span<const Slot> slots) {
    Slot fresh[kBatch] = {};
    size_t n = 0, n_promising = 0, n_near = 0;
    for (const Slot slot : slots) fresh[n] = slot, n += seen.add(slot) & (slot != skipped);
    codes.fetch_heads({fresh, n});
    int32_t sums[kBatch];
    codes.sign_sums(coarse, {fresh, n}, sums);
    const float least = best.size() < breadth ? kBarred : best.back().cosine;
    for (size_t i = 0; i < n; ++i) {
      fresh[n_promising] = fresh[i];
      n_promising += coarse.slope() * static_cast<float>(sums[i]) + offset >= least;
    }
    codes.fetch({fresh, n_promising});
    Products products[kBatch];
    codes.dots(query, 1, {fresh, n_promising}, products);
    Neighbour near[kBatch];
    for (size_t i = 0; i < n_promising; ++i) {
      const float cosine = static_cast<float>(products[i][0]) * codes.scale(fresh[i]) * (1 / kUnit);
      near[n_near] = {cosine, fresh[i]};
      n_near += (cosine > least) & codes.live(fresh[i]);
    }
    if (n_near == 0) return;
    std::sort(near, near + n_near, is_nearer);
    merged.resize(best.size() + n_near);
    std::merge(best.begin(), best.end(), near, near + n_near, merged.begin(), is_nearer);
    const auto repeats = std::ranges::unique(merged, {}, &Neighbour::slot);  // the earlier one stays
    merged.resize(std::min(merged.size() - repeats.size(), breadth));
    best.swap(merged);
  };

  for (size_t at = 0; at < starts.size(); at += kBatch) look_at(chunk_of(starts, at, kBatch));
  for (size_t n = 1; n;) {
    Slot hops[kBatch / Graph::kDegree], linked[kBatch];
    n = 0;
    for (auto next = best.begin(); next != best.end() && n < std::size(hops); ++next)
      if (!std::exchange(next->expanded, true)) graph.fetch(hops[n++] = next->slot);
    for (size_t i = 0; i < n; ++i) std::ranges::copy(graph.links(hops[i]), linked + i * Graph::kDegree);
    look_at({linked, n * Graph::kDegree});
  }
  return best;
}

}  // namespace pyrec
