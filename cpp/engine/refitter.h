// The engine's side of a refit: handing out the logged events, and taking on the result.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/state.h"

namespace pyrec {

// The logged slates and clicks as the current model sees them, user after user. A refit learns from it.
struct TrainingEvents {
  enum Kind : uint8_t { kIgnored, kClicked, kBareClick, kHistory };

  std::vector<int64_t> user_ends;  // one past each user's last event
  std::vector<Slot> slots;
  std::vector<uint8_t> kinds, tastes;
  std::vector<float> exposures, weights;
  std::vector<uint32_t> steps;
  std::vector<double> log_likelihoods;  // of each user's slates, each predicted before it was learned from
};

using NamedValues = std::map<std::string, double>;

// A refit reads from it, fits elsewhere, and calls `adopt`. The catalogue must not change in between.
class Refitter {
 public:
  explicit Refitter(State& state) : state_(state) {}

  // `trial` replaces some settings for this call alone, and in `adopt` for good.
  TrainingEvents events(size_t most_events, const NamedValues& trial) const;
  std::vector<float> plain_vectors() const;
  std::vector<float> metric() const;
  float spread() const;
  // `carry` takes a query of the old space to the new one, for users whose logs no longer tell everything.
  void adopt(std::vector<float> metric, std::vector<float> carry, Matrix vectors, const NamedValues& trial);

 private:
  State& state_;
};

// Expresses a locked user's profile in the space of the latest refit.
void rebuild_profile(const State& state, StoredUser& user);

}  // namespace pyrec
