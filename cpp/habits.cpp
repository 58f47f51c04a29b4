#include "habits.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace pyrec {
namespace {

using namespace situation;

constexpr float kHopeless = -40;
constexpr uint64_t kLongestPeriod = 4096;

constexpr auto kLagClass = [] {
  std::array<uint8_t, kLags.back() + 1> classes{};
  for (uint8_t i = 0; i < kLags.size(); ++i) std::fill(classes.begin() + kLags[i], classes.end(), i);
  return classes;
}();

size_t lag_class(uint32_t lag) { return kLagClass[std::min(lag, kLags.back())]; }

uint64_t period(uint64_t updates) { return std::clamp<uint64_t>(std::bit_floor(updates / 16), 1, kLongestPeriod); }

}  // namespace

size_t situation::of(const Trace& trace, uint32_t now, uint32_t visit_start) {
  if (trace.clicked_this_visit) return kClickedThisVisit + lag_class(trace.age(now));
  if (trace.in_history) return kInHistory + lag_class(now - visit_start);
  return trace.ever_clicked && !trace.showings ? kClickedEarlier : kFresh + trace.showings;
}

Habits::Habits(const Habits& other) {
  const std::lock_guard guard(other.lock_);
  total_ = other.total_;
  updates_ = other.updates_;
  for (size_t i = 0; i < kCount; ++i) set(i, other.log_factor(i));
}

std::vector<size_t> Habits::pauses(size_t n) const {
  const std::lock_guard guard(lock_);
  std::vector<size_t> ends;
  for (size_t end = 0; end < n; ends.push_back(end)) {
    const uint64_t updates = updates_ + end;
    end = std::min<size_t>(end + period(updates) - updates % period(updates), n);
  }
  return ends;
}

void Habits::learn(const Tally& tally, size_t updates) {
  const std::lock_guard guard(lock_);
  for (uint64_t left = tally.touched; left; left &= left - 1) {
    const int i = std::countr_zero(left);
    total_.counts[i].clicks += tally.counts[i].clicks;
    total_.counts[i].expected += tally.counts[i].expected;
  }
  const bool due = (updates_ & (period(updates_) - 1)) + updates >= period(updates_);
  updates_ += updates;
  if (!due) return;
  // Old evidence fades, so a repeat that never paid is tried again once in a long while.
  if (period(updates_) == kLongestPeriod)
    for (Tally::Count& count : total_.counts)
      count = {count.clicks - count.clicks / 32, count.expected - count.expected / 32};
  refresh();
}

void Habits::set(size_t situation, float log_factor) {
  log_factors_[situation].store(log_factor, std::memory_order_relaxed);
  factors_[situation].store(std::exp(log_factor), std::memory_order_relaxed);
}

void Habits::refresh() {
  const auto clicks = [this](size_t i) { return static_cast<float>(total_.counts[i].clicks) / Tally::kOne; };
  const auto expected = [this](size_t i) { return static_cast<float>(total_.counts[i].expected) / Tally::kOne; };
  const auto log_ratio = [&](size_t i, float prior, float weight) {
    return std::log((clicks(i) + prior * weight) / (expected(i) + weight));
  };

  set(kFresh, 0);
  for (size_t i = kFresh + 1; i < kClickedEarlier; ++i)
    set(i, std::clamp(log_ratio(i, 0.8f * factor(i - 1), 30), -5.0f, log_factor(i - 1)));

  // The share of repeats that readers will still consider. Hope fades exponentially while none is clicked, and the
  // share counts twice, since a favourite's high odds would otherwise make up for a low share.
  for (size_t i = kClickedEarlier; i < kPosition; ++i) {
    // A little bad luck must not end the trial of a likely repeat: in a new visit, or later than one that pays.
    const bool has_shorter_lag = i > kClickedThisVisit && i != kInHistory;
    const bool likely = i == kClickedEarlier || (has_shorter_lag && 3 * clicks(i - 1) > expected(i - 1) + 1);
    const float hope = likely ? 3 * std::exp(-expected(i) / 8) : 0.4f * std::exp(-expected(i) / 2);
    const float share = (clicks(i) + hope + 1e-12f) / (expected(i) + (likely ? 4 : 1));
    set(i, std::clamp(2 * std::log(share), kHopeless, 0.0f));
  }

  float all_clicks = 1, all_expected = 1;
  for (size_t i = kPosition; i < kCount; ++i) {
    all_clicks += clicks(i);
    all_expected += expected(i);
  }
  const float overall = all_clicks / all_expected;
  for (size_t i = kPosition; i < kCount; ++i)
    set(i, std::clamp(log_ratio(i, overall, 100) - std::log(overall), -5.0f, 5.0f));
}

void Habits::transfer(Archive& archive) {
  archive(total_.counts, updates_);
  for (const Tally::Count& count : total_.counts)
    archive.require(std::min(count.clicks, count.expected) >= 0 && std::max(count.clicks, count.expected) < 1ll << 60,
                    "a count is out of range");
  for (size_t i = 0; i < kCount; ++i) {
    float value = log_factor(i);
    archive(value);
    archive.require(value >= kHopeless && value <= 5, "a factor is out of range");
    set(i, value);
  }
}

}  // namespace pyrec
