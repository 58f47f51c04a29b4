#include "index/beam.h"

#include <algorithm>
#include <cmath>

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
  const CoarseQuery coarse(query, codes.width(), 1);
  const float margin = std::sqrt(coarse.variance());
  Seen seen;
  std::vector<Neighbour> best;
  best.reserve(breadth + 1);
  const auto floor = [&] { return best.size() < breadth ? kBarred : best.back().cosine; };

  const auto look_at = [&](std::span<const Slot> slots) {
    Slot fresh[Graph::kDegree] = {};
    int32_t sums[Graph::kDegree];
    size_t n = 0, promising = 0;
    for (const Slot slot : slots) {
      codes.fetch_head(fresh[n] = slot);
      n += seen.add(slot) & (slot != skipped);
    }
    codes.sign_sums(coarse, {fresh, n}, sums);
    const float least = floor();
    for (size_t i = 0; i < n; ++i) {
      fresh[promising] = fresh[i];
      promising += coarse.slope() * static_cast<float>(sums[i]) + coarse.offset() + margin >= least;
    }
    for (const Slot slot : std::span(fresh, promising)) codes.fetch(slot);
    for (const Slot slot : std::span(fresh, promising)) {
      const float cosine = codes.cosine(query, slot);
      if (cosine <= floor() || !codes.live(slot)) continue;
      auto place = best.end();
      while (place != best.begin() && place[-1].cosine < cosine) --place;
      bool is_listed = false;
      for (auto tie = place; tie != best.begin() && (--tie)->cosine == cosine;) is_listed |= tie->slot == slot;
      if (is_listed) continue;
      graph.fetch(slot);
      best.insert(place, {cosine, slot});
      if (best.size() > breadth) best.pop_back();
    }
  };

  for (size_t at = 0; at < starts.size(); at += Graph::kDegree)
    look_at(starts.subspan(at, std::min(Graph::kDegree, starts.size() - at)));
  for (auto next = best.begin(); next != best.end(); next = std::ranges::find(best, false, &Neighbour::expanded)) {
    next->expanded = true;
    look_at(graph.links(next->slot));
  }
  return best;
}

}  // namespace pyrec
