// How readily items are clicked, and how that falls with their age:
//
//   rate(age) = level * (floor + (1 + age / scale)^-2) / floor,   freshness(age) = log(rate(age) / level)
//
// The scale, from minutes to years, and the floor are the site's own. They are averaged over a grid by their posterior,
// which starts from a half-life of about a day.
#pragma once

#include <array>
#include <bit>

#include "io/archive.h"

namespace pyrec {

class Ageing {
 public:
  // An item's birth is its time in whole seconds, after a shift that leaves room for times before the epoch.
  static constexpr uint32_t kUndated = 0, kJustAdded = UINT32_MAX;
  static uint32_t birth_at(double time) {
    return std::isnan(time) ? kUndated : static_cast<uint32_t>(std::clamp(time + (1 << 20), 1.0, kJustAdded - 1.0));
  }
  // An item with no date is old, and so is one that is further ahead than a wrong zone explains.
  static float age(uint32_t birth, uint32_t present) {
    const int64_t seconds = birth == kJustAdded ? 0 : int64_t{present} - birth;
    return birth == kUndated || seconds < -86400 ? kOldest : static_cast<float>(std::max<int64_t>(seconds, 0));
  }

  // Eight steps to an octave, from a minute on.
  static constexpr size_t kSteps = 208;
  static size_t step_of(float age) {
    return std::min<size_t>((std::bit_cast<uint32_t>(age + 64) >> 20) - 133 * 8, kSteps - 1);
  }

  struct Curve {
    static constexpr float kFirstLevel = -12;  // before any slate: so low that the first counts against no item
    float level;                               // logits of a click on an old item in the first place
    float half_life;                           // seconds
    std::array<float, kSteps> freshness;
  };

  // `exposure` is the clicks that were to be expected at a level and a freshness of 0.
  void count(float age, float clicks, float exposure) {
    clicks_[step_of(age) / kStepsInABin] += clicks;
    exposures_[step_of(age) / kStepsInABin] += exposure;
  }
  void fade(float left);
  Curve curve() const;

  void transfer(Archive& archive);

 private:
  static constexpr float kOldest = 4.3e9f;
  static constexpr size_t kStepsInABin = 4, kBins = kSteps / kStepsInABin;
  struct Grid;

  std::array<float, kBins> clicks_{}, exposures_{};
};

}  // namespace pyrec
