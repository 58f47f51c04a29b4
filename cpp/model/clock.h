// The model's time, in seconds. It counts events until it is given a real time, and then goes on from that count.
#pragma once

#include <optional>

#include "io/archive.h"

namespace pyrec {

// An event far ahead of the clock is doubted, and dated at the clock, until others agree with it. One wild time would
// otherwise fade every count to nothing.
class Clock {
 public:
  static constexpr double kLatest = 1e15;  // no time is further from 0

  struct Tick {
    double time;     // to count the event at
    bool doubted;    // its own time is not believed yet
    bool confirmed;  // the doubted events before it were right
  };

  Tick advance(std::optional<double> now);

  bool is_real() const { return is_real_; }
  double time() const { return time_; }
  bool has_doubts() const { return doubted_; }
  // The time to read at. A clock that counts events cannot place a real one.
  double time_of(std::optional<double> now) const { return now && is_real_ ? from_real(*now) : time_; }
  double from_real(double now) const { return now - origin_; }
  double to_real(double time) const { return time + origin_; }
  void transfer(Archive& archive);

 private:
  Tick leap(double time);

  uint8_t is_real_ = false;
  double time_ = 0, origin_ = 0;
  double earliest_doubted_ = 0;
  uint32_t doubted_ = 0;        // events that await belief
  uint32_t since_doubted_ = 0;  // ordinary events since the last of them
  uint32_t support_ = 0;        // events that agree with the clock, since it was set or leapt by years
  uint32_t dissent_ = 0;        // events in a row that are far behind it
};

}  // namespace pyrec
