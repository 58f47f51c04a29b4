// From scored candidates to a slate.
#pragma once

#include <vector>

#include "model/scorer.h"
#include "policy/constraints.h"

namespace pyrec {

// Takes any number of candidates, and gives the best that keep to the quota.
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

// What a cosine of 1 is worth, in logits. Likeness counts for something even where tastes say little.
float likeness_logits(const Scorer& scorer);

// What a cosine of 1 to an earlier pick costs, in logits, for a `diversity` from 0 to 1. At a half, it costs what
// likeness to a taste earns. A user with no taste gets some variety unasked.
float variety_penalty(const Scorer& scorer, float diversity);

// Picks good items that are unlike each other, by maximal marginal relevance. Returns how many it wrote.
size_t pick_varied(std::span<const Candidate> options, const Codes& codes, float penalty,
                   const Constraints& constraints, std::span<Slot> slate);

// As `pick_varied`, or by score alone if there is no penalty. The options must be distinct.
size_t pick(std::vector<Candidate> options, const Codes& codes, float penalty, const Constraints& constraints,
            std::span<Slot> slate);

// Gives the last place to the best of the options that is not in the slate yet, if the quota allows one.
void place_last(std::span<const Candidate> options, const Constraints& constraints, std::span<Slot> slate);

// `picks` are indices of `slots`. Returns how many of them, from the first, keep to the quota, which takes those.
size_t within_quota(std::span<const Slot> slots, std::span<const uint32_t> picks, Quota& quota);

// After that: bars the pick that was `refused`, and the other slots but the `kept` that would be refused like it.
void bar_refused(const Labels& labels, const Quota& quota, std::span<const Slot> slots, std::span<const uint32_t> kept,
                 uint32_t refused, std::span<float> bonuses);

}  // namespace pyrec
