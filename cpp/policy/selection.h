// From scored candidates to a slate.
#pragma once

#include <vector>

#include "model/scorer.h"
#include "policy/constraints.h"

namespace pyrec {

// Takes any number of candidates, and gives the best that keep to the cap on tags.
class Ranking {
 public:
  void add(Slot slot, float value) {
    if (value != kBarred) costs_.emplace_back(-value, slot);
  }
  void reserve(size_t n) { costs_.reserve(n); }
  // Returns how many it wrote.
  size_t pick(const Constraints& constraints, std::span<Slot> slate);

 private:
  std::vector<std::pair<float, Slot>> costs_;
};

// Fills the slate with good items that are unlike each other, or returns false.
bool pick_varied(std::span<const Candidate> options, const Scorer& scorer, const Constraints& constraints,
                 std::span<Slot> slate);

// Gives the last place to the best of the options that is not in the slate yet, if the cap on tags allows one.
void place_last(std::span<const Candidate> options, const Constraints& constraints, std::span<Slot> slate);

// `picks` are indices of `slots`. If they break the cap on a tag, bars every candidate that no longer fits after the
// earlier picks, by its bonus, and returns true.
bool bar_overflow(std::span<const Slot> slots, std::span<const uint32_t> picks, const Constraints& constraints,
                  std::span<float> bonuses);

}  // namespace pyrec
