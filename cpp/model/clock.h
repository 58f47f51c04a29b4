// The model's time, in seconds. It counts events until it is given a real time, and then goes on from that count.
#pragma once

#include <optional>

#include "io/archive.h"

namespace pyrec {

// One wild time would fade every count to nothing. So an event far ahead of the clock is doubted, and dated at the
// clock, until others agree with it. The rows of a batch may share a wild time, so a leap can also be undone.
class Clock {
 public:
  static constexpr double kLatest = 1e15;  // no time is further from 0

  struct Tick {
    double time;           // to count the event at
    bool doubted = false;  // its own time is not believed yet
    bool leapt = false;    // the clock went far ahead, or back from such a leap
  };

  Tick advance(std::optional<double> now);

  bool is_real() const { return is_real_; }
  double time() const { return time_; }
  bool has_doubts() const { return doubted_; }
  bool may_rewind() const { return may_rewind_; }
  bool is_past_leap(double time) const { return time > mid_leap_; }
  // The time to read at. A clock that counts events cannot place a real one.
  double time_of(std::optional<double> now) const { return now && is_real_ ? from_real(*now) : time_; }
  double from_real(double now) const { return now - origin_; }
  double to_real(double time) const { return time + origin_; }
  void transfer(Archive& archive);

 private:
  double trusted_step() const;
  Tick doubt(double time);
  void move_to(double time);
  bool refutes_leap(double time);
  bool refutes_origin(double time);

  uint8_t is_real_ = false, may_rewind_ = false;
  double time_ = 0, origin_ = 0;
  double pace_ = 0;  // the running mean of the clock's steps
  double earliest_doubted_ = 0;
  double before_leap_ = 0, mid_leap_ = 0;
  uint32_t doubted_ = 0;                          // events that await belief
  uint32_t since_doubted_ = 0;                    // ordinary events since the last of them
  uint32_t for_leap_ = 0, against_leap_ = 0;      // steps since it, and events in a row that go on from before it
  uint32_t for_origin_ = 0, against_origin_ = 0;  // events that agree with it, and those in a row that are far behind
};

}  // namespace pyrec
