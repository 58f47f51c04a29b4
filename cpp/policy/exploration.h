// How a slate strays from the best scores, toward what the user has not been tried on.
//
//   bonus(i) = exploration * noise * (1 - familiarity) * a standard normal draw
//
// Optimism, the steady part, is given to the Scorer, so that a search keeps the untried among its candidates.
#pragma once

#include <span>

#include "model/candidate.h"
#include "model/settings.h"

namespace pyrec {

inline float optimism_of(const Settings& settings) { return settings.exploration * settings.optimism; }

// The chance that a slate of k gives its last place to a new item on trial.
float trial_chance(const Settings& settings, size_t k);
// Whether this one does. Advances `random`.
bool holds_trial(const Settings& settings, size_t k, uint64_t& random, uint64_t salt);

// The noise of one slate.
class Noise {
 public:
  Noise() = default;
  // Advances `random`, unless the settings ask for no exploration.
  Noise(const Settings& settings, uint64_t& random);

  bool active() const { return active_; }
  float bonus(const Candidate& candidate) const;
  // For at most kMaxRanked candidates at once.
  void write_bonuses(std::span<const Mark> marks, float* bonuses) const;

  // For a user with no taste, who has no record to explore by: so that such users do not all get one slate.
  float newcomer_bonus(Slot slot) const;

 private:
  float scaled(Mark mark, float normal) const {
    return scale_ * static_cast<float>(Mark::kWhole - mark.familiarity()) * normal;
  }

  bool active_ = false;
  float scale_ = 0, newcomer_scale_ = 0;
  uint64_t draw_ = 0;
};

}  // namespace pyrec
