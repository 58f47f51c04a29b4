#include "model/clock.h"

#include <algorithm>
#include <utility>

namespace pyrec {
namespace {

// Seconds. A wrong step of up to kStep harms little, so it is taken on trust.
constexpr double kStep = 600, kDay = 86400, kYear = 365 * kDay;
// Events. The longer a leap, the more must agree on it; for one of over a day, they must come in a row.
constexpr uint32_t kForHours = 2, kForDays = 3, kForYears = 32;
constexpr uint32_t kAgainstFirst = 8;  // events in a row that show the very first time to have been hours ahead
constexpr uint32_t kPatience = 32;     // ordinary events after which a doubted one is dismissed

}  // namespace

Clock::Tick Clock::advance(std::optional<double> now) {
  if (!now) return {is_real_ ? time_ : ++time_, false, false};
  if (!is_real_) origin_ = *now - time_;
  is_real_ = true;
  const double time = from_real(*now);
  if (time > time_ + kStep) return leap(time);

  if (doubted_ && (earliest_doubted_ > time_ + kDay || ++since_doubted_ > kPatience)) doubted_ = 0;
  const bool is_young = support_ <= 1;
  if (time >= time_ - (is_young ? kStep : kYear)) {
    dissent_ = 0;
    support_ += support_ < ~0u;
  } else if (++dissent_ > std::max(support_, time < time_ - kYear
                                                 ? 0
                                                 : kAgainstFirst)) {  // the wild time was the one that set the clock
    origin_ = *now - time_;
    support_ = std::exchange(dissent_, 0);
    return {time_, false, false};
  }
  time_ = std::max(time_, time);
  return {time, false, false};
}

Clock::Tick Clock::leap(double time) {
  earliest_doubted_ = doubted_++ ? std::min(earliest_doubted_, time) : time;
  since_doubted_ = 0;
  const double length = earliest_doubted_ - time_;
  if (doubted_ < (length > kYear ? kForYears : length > kDay ? kForDays : kForHours)) return {time_, true, false};
  if (length > kYear) support_ = doubted_;
  time_ = std::max(time_, earliest_doubted_);
  doubted_ = time > time_ + kStep;  // it may be further ahead still
  earliest_doubted_ = time;
  if (!doubted_) time_ = std::max(time_, time);
  return {std::min(time, time_), doubted_ > 0, true};
}

void Clock::transfer(Archive& archive) {
  archive(is_real_, time_, origin_, earliest_doubted_, doubted_, since_doubted_, support_, dissent_);
  archive.require(is_time(time_) && is_time(origin_) && is_time(earliest_doubted_), "the clock is wrong");
}

}  // namespace pyrec
