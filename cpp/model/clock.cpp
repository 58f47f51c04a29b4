#include "model/clock.h"

#include <algorithm>
#include <utility>

namespace pyrec {
namespace {

// Seconds. A wrong step of up to kStep harms little, so it is taken on trust.
constexpr double kStep = 600, kDay = 86400, kWeek = 7 * kDay, kYear = 365 * kDay;
constexpr double kTrustedPaces = 8, kPacesRemembered = 4;  // steps: a quiet site takes long ones all the time
// Events that must agree on a leap. For one of over a day, they must come in a row.
constexpr uint32_t kForHours = 2, kForDays = 3;
// Events in a row that show a time to have been wild. Under a week, they may well be a backlog of late ones.
constexpr uint32_t kAgainstWild = 8, kLongestBacklog = 1024;
constexpr uint32_t kPatience = 32;  // ordinary events after which a doubted one is dismissed

}  // namespace

Clock::Tick Clock::advance(std::optional<double> now) {
  if (!now) return {is_real_ ? time_ : ++time_};
  if (!is_real_) origin_ = *now - time_;
  is_real_ = true;
  const double time = from_real(*now), before = time_;
  if (time > time_ + trusted_step()) return doubt(time);

  if (doubted_ && (earliest_doubted_ > time_ + kDay || ++since_doubted_ > kPatience)) doubted_ = 0;
  if (refutes_leap(time)) {
    time_ = time;
    may_rewind_ = false;
    pace_ = 0;
    return {.time = time, .leapt = true};
  }
  if (refutes_origin(time)) {
    origin_ = *now - time_;
    for_origin_ = std::exchange(against_origin_, 0);
    may_rewind_ = false;
    return {time_};
  }
  move_to(time);
  return {.time = time, .leapt = time > before + kStep};
}

double Clock::trusted_step() const { return std::clamp(kTrustedPaces * pace_, kStep, kWeek); }

Clock::Tick Clock::doubt(double time) {
  earliest_doubted_ = doubted_++ ? std::min(earliest_doubted_, time) : time;
  since_doubted_ = 0;
  if (doubted_ < (earliest_doubted_ > time_ + kDay ? kForDays : kForHours)) return {time_, true};
  move_to(earliest_doubted_);
  doubted_ = time > time_ + trusted_step();  // it may be further ahead still
  earliest_doubted_ = time;
  if (!doubted_) time_ = std::max(time_, time);
  return {std::min(time, time_), doubted_ > 0, true};
}

void Clock::move_to(double time) {
  if (time <= time_) return;
  pace_ += (std::min(time - time_, kWeek) - pace_) / kPacesRemembered;
  if (time > time_ + kStep) {
    may_rewind_ = true;
    before_leap_ = time_;
    mid_leap_ = (time_ + time) / 2;
    for_leap_ = against_leap_ = 0;
  } else if (may_rewind_ && ++for_leap_ > kLongestBacklog) {
    may_rewind_ = false;
  }
  time_ = time;
}

bool Clock::refutes_leap(double time) {
  const bool goes_on_from_before = may_rewind_ && time >= before_leap_ && !is_past_leap(time);
  against_leap_ = goes_on_from_before ? against_leap_ + 1 : 0;
  return against_leap_ > std::max(for_leap_, time_ > before_leap_ + kWeek ? kAgainstWild : kLongestBacklog);
}

// Whether the wild time was the one that set the clock.
bool Clock::refutes_origin(double time) {
  if (against_leap_) return false;
  if (time >= time_ - (for_origin_ <= 1 ? kStep : kYear)) {
    against_origin_ = 0;
    for_origin_ += for_origin_ < ~0u;
    return false;
  }
  return ++against_origin_ > std::max(for_origin_, time < time_ - kYear ? 0 : kAgainstWild);
}

void Clock::transfer(Archive& archive) {
  archive(is_real_, may_rewind_, time_, origin_, pace_, earliest_doubted_, before_leap_, mid_leap_, doubted_,
          since_doubted_, for_leap_, against_leap_, for_origin_, against_origin_);
  archive.require(
      std::ranges::all_of(std::array{time_, origin_, pace_, earliest_doubted_, before_leap_, mid_leap_}, is_time),
      "the clock is wrong");
}

}  // namespace pyrec
