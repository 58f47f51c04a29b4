// The engine's side of a refit: handing out the logged events, and taking on the result.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/state.h"

namespace pyrec {

// The logged slates and clicks as the current model sees them, user after user in order of arrival.
struct TrainingEvents {
  enum Kind : uint8_t { kIgnored, kClicked, kBareClick, kHistory };

  std::vector<int64_t> user_ends;  // one past each user's last event
  std::vector<Slot> slots;
  std::vector<uint8_t> kinds, tastes;
  std::vector<uint8_t> places;  // 0 for a slate's first item, 1 for its others, 2 for an item that is alone
  std::vector<float> exposures, weights;
};

// The log-likelihood of a user's slates, each predicted before it is learned from, at each of these weights of the
// taste.
constexpr std::array<float, 5> kTasteWeights{0.1f, 0.3f, 0.6f, 1, 1.5f};
using Likelihoods = std::array<double, kTasteWeights.size()>;

using NamedValues = std::map<std::string, double>;

// A refit reads from it, fits elsewhere, and calls `adopt`. The catalogue must not change in between.
class Refitter {
 public:
  explicit Refitter(State& state) : state_(state) {}

  // `trial` replaces some settings for this call alone, and in `adopt` for good.
  TrainingEvents events(size_t most_events, const NamedValues& trial) const;
  std::vector<Likelihoods> likelihoods(size_t most_events, const NamedValues& trial) const;
  // A row of length kUnit for each slot, or of zeros for a free one.
  std::vector<int16_t> vectors() const;
  std::vector<float> metric() const;
  std::vector<float> factor_axes() const;
  float spread() const;
  // `carry` takes a query of the old space to the new one, for users whose logs no longer tell everything. With no
  // `vectors`, the space stays.
  void adopt(std::vector<float> metric, std::vector<float> carry, std::span<const int16_t> vectors,
             const NamedValues& trial);

 private:
  State& state_;
};

// Moves the catalogue's centre if its items have left it. The caller holds `changing`.
void check_centre(State& state);

// Follows a change of the space. The caller holds `changing`.
void bring_all_over(const State& state);

// Expresses a locked user's profile in the space of the latest refit.
void rebuild_profile(const State& state, StoredUser& user);

}  // namespace pyrec
