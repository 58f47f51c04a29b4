// The source for items that no taste leads to: the hot, the new, and what is read along with the user's last clicks.
#pragma once

#include <vector>

#include "base/scratch.h"
#include "model/scorer.h"

namespace pyrec {

// The crowd's candidates that pass, with whole scores. Those that cannot be among the best `depth` are left out, which
// spares their vectors.
template <class Test>
std::vector<Candidate> search_crowd(const Scorer& scorer, size_t depth, Test allowed) {
  constexpr size_t kUsual = 256, kSpareLeaders = 6;  // items: some of the leaders will be barred
  std::vector<float> timely;
  std::vector<Slot> slots = scorer.crowd_items(timely);
  Scratch<float, kUsual> bounds(slots.size());
  for (size_t i = 0; i < slots.size(); ++i)
    bounds[i] = allowed(slots[i]) ? timely[i] + scorer.item_terms(slots[i]) : kBarred;

  std::vector<Candidate> found;
  found.reserve(slots.size());
  Scratch<uint32_t, kUsual> indices(slots.size());
  const auto score = [&](size_t n) {
    Scratch<Slot, kUsual> some(n);
    Scratch<Candidate, kUsual> candidates(n);
    for (size_t i = 0; i < n; ++i) some[i] = slots[indices[i]];
    scorer.score(some, candidates.data());
    for (size_t i = 0; i < n; ++i) {
      candidates[i].score += timely[indices[i]];
      if (std::exchange(bounds[indices[i]], kBarred) != kBarred && candidates[i].score != kBarred)
        found.push_back(candidates[i]);
    }
  };
  const size_t n_leaders = std::min(depth + kSpareLeaders, slots.size());
  kernels().largest(bounds.data(), bounds.size(), n_leaders, indices.data());
  score(n_leaders);

  const float least = nth_best(found, depth) - scorer.likely_taste();
  size_t n = 0;
  for (uint32_t i = 0; i < slots.size(); ++i) {
    indices[n] = i;
    n += bounds[i] > least;
  }
  score(n);
  return found;
}

}  // namespace pyrec
