#include "model/crowd/clock.h"

namespace pyrec {
namespace {

constexpr uint32_t kRecentEvents = 256;
constexpr double kUsualSteps = 4;  // a quiet site takes long steps all the time, so what is far grows with them

}  // namespace

double Clock::advance(std::optional<double> now) {
  if (!now) return is_real_ ? time_ : ++time_;
  if (!std::exchange(is_real_, true)) {
    origin_ = *now - time_;
    last_times_.fill(time_);
  }
  const double time = from_real(*now);
  if (is_outlier(time)) return std::min(time, time_);
  if (time >= time_ - kFar) {
    n_behind_ = 0;
    time_ = std::max(time_, time);
    return time;
  }
  latest_behind_ = n_behind_ ? std::max(latest_behind_, time) : time;
  if (++n_behind_ == kRecentEvents) time_ = returned_at_ = latest_behind_, n_behind_ = 0;
  return time;
}

bool Clock::is_outlier(double time) {
  std::shift_left(last_times_.begin(), last_times_.end(), 1);
  last_times_.back() = time;
  if (std::ranges::min(last_times_) >= time - kFar) return false;
  std::array sorted = last_times_;
  std::ranges::sort(sorted);
  const double median = sorted[kCompared / 2], step = median - sorted[kCompared / 2 - 1];
  return time > median + std::max(kFar, kUsualSteps * step);
}

void Clock::transfer(Archive& archive) {
  if (archive.version() >= 3) {
    archive(is_real_, time_, origin_, returned_at_, last_times_, n_behind_, latest_behind_);
  } else {
    archive(is_real_);
    archive.skip<uint8_t>();
    archive(time_, origin_);
    archive.skip<std::array<double, 4>, std::array<uint32_t, 6>>();
    last_times_.fill(time_);
  }
  archive.require(is_time(time_) && is_time(origin_) && is_time(returned_at_) &&
                      std::ranges::all_of(last_times_, is_time) && n_behind_ < kRecentEvents && is_time(latest_behind_),
                  "the clock is wrong");
}

}  // namespace pyrec
