// The model's time, in seconds. It counts events until it is given a real time, and then goes on from that count.
//
// The clock is the latest time among the recent events, leaving out a time that is far ahead of those just before it.
// The first half lets it come back from any wrong stretch. The second, a Hampel filter, keeps a stray time from
// fading every count.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "io/archive.h"

namespace pyrec {

// A time at which counts that fade are read or added to.
struct Instant {
  static constexpr double kLongestWait = 7 * 86400;  // seconds

  // Counts from a stretch that the clock has come back from lie unread until their time comes. It may have been a
  // backlog that took the clock back, so only those that are too far ahead to wait for are ever dated anew.
  float since(double stamp) const {
    return stamp > std::max(time, clock) ? 1e15f : static_cast<float>(std::max(time - stamp, 0.0));
  }
  double believed(double stamp) const { return stamp > clock + kLongestWait ? returned_at : stamp; }

  double time;
  double clock, returned_at;
};

class Clock {
 public:
  static constexpr double kLatest = 1e15;  // no time is further from 0
  static constexpr double kFar = 3600;     // a time that is wrong by less does little harm

  // Returns the time to count the event at, which is never past the clock.
  double advance(std::optional<double> now);

  bool is_real() const { return is_real_; }
  double time() const { return time_; }
  // The time to read at. A clock that counts events cannot place a real one.
  double time_of(std::optional<double> now) const { return now && is_real_ ? from_real(*now) : time_; }
  Instant at(double time) const { return {time, time_, returned_at_}; }
  double from_real(double now) const { return now - origin_; }
  double to_real(double time) const { return time + origin_; }

  void transfer(Archive& archive);

 private:
  static constexpr size_t kCompared = 5;  // events

  bool is_outlier(double time);

  uint8_t is_real_ = false;
  double time_ = 0, origin_ = 0, returned_at_ = 0;
  std::array<double, kCompared> last_times_{};
  uint32_t n_behind_ = 0;  // events in a row that were far behind the clock
  double latest_behind_ = 0;
};

}  // namespace pyrec
