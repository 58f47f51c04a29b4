// How lately and how much a user comes: their clicks, fading at several half-lives.
#pragma once

#include <algorithm>
#include <array>

#include "base/fast_math.h"
#include "io/archive.h"

namespace pyrec {

// Times are the model's.
class Presence {
 public:
  static constexpr float kVisit = 0.1f;  // clicks that a slate counts for, where it had none

  // A late event adds what is left of it, and one past the clock counts at the clock.
  void add(double time, double clock, float clicks) { add(time, clock, Four{} + clicks); }
  // A history is of the past, so only the slowest count has it.
  void add_history(double clock, size_t n) { add(clock, clock, Four{0, 0, 0, static_cast<float>(n)}); }
  void absorb(const Presence& other, double clock) { add(other.time_, clock, other.counts()); }

  // In proportion to the clicks that they will soon make.
  float rate(double time) const {
    const Four parts = Four{3, 1.5f, 1, 0.5f} * counts() * left_after(std::max(time - time_, 0.0));
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }

  void transfer(Archive& archive) {
    archive(time_, counts_);
    archive.require(is_time(time_) && std::ranges::all_of(counts_, is_count), "a user's presence is wrong");
  }

 private:
  static Four left_after(double seconds) {
    constexpr Four kHours{3, 24, 8 * 24, 60 * 24};
    return halved<Four, FourInts>(static_cast<float>(seconds) * (1 / (3600 * kHours)));
  }
  Four counts() const { return Four{counts_[0], counts_[1], counts_[2], counts_[3]}; }
  void add(double time, double clock, Four clicks) {
    time = std::min(time, clock);
    time_ = counts_[3] > 0 ? std::min(time_, clock) : time;
    const Four left = left_after(std::fabs(time - time_));
    const Four sum = time < time_ ? counts() + clicks * left : counts() * left + clicks;
    for (size_t i = 0; i < counts_.size(); ++i) counts_[i] = sum[i] < 1e-9f ? 0 : std::min(sum[i], 1e6f);
    time_ = std::max(time_, time);
  }

  double time_ = 0;  // the counts are as of then
  std::array<float, 4> counts_{};
};

}  // namespace pyrec
