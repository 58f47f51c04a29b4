#include "model/crowd/exposure_effects.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace pyrec {
namespace {

using namespace situation;

constexpr float kHopeless = -40;  // logits: no taste makes up for this
constexpr float kMostEffect = 5;  // logits, either way, for fatigue and positions
// The factors change after a share of the updates so far, and at least this often.
constexpr uint64_t kPeriodShare = 16, kLongestPeriod = 4096;
constexpr int64_t kPeriodsRemembered = 32;  // old evidence fades, so a repeat that never paid is tried again one day
// The priors, and their weights in expected clicks.
constexpr float kFatigue = 0.8f, kFatigueWeight = 30;  // the share of its odds that an ignored item keeps
constexpr float kPositionWeight = 100;                 // positions start alike

// The prior for a repeat, in clicks, which fades by a factor of e for every `patience` clicks that were expected.
struct Hope {
  float clicks, patience, weight;
};
constexpr Hope kUsualHope{0.4f, 2, 1};  // a world without repeats costs a few slates in all
constexpr Hope kHighHope{3, 8, 4};      // a little bad luck must not end the trial of a likely repeat
constexpr float kPayingShare = 3;       // a repeat pays if it gets one in so many of its expected clicks

constexpr float kFlattery = 2;  // a taste has moved toward what was clicked, and expects so many times too much of it

constexpr auto kLagClass = [] {
  std::array<uint8_t, kLags.back() + 1> classes{};
  for (uint8_t i = 0; i < kLags.size(); ++i) std::fill(classes.begin() + kLags[i], classes.end(), i);
  return classes;
}();

size_t lag_class(uint32_t lag) { return kLagClass[std::min(lag, kLags.back())]; }

uint64_t period(uint64_t updates) {
  return std::clamp<uint64_t>(std::bit_floor(updates / kPeriodShare), 1, kLongestPeriod);
}

}  // namespace

size_t situation::of(const ItemRecord& record, uint32_t now, uint32_t session_start) {
  if (record.clicked_this_session) return kClickedThisSession + lag_class(record.age(now));
  if (record.in_history) return kInHistory + lag_class(now - session_start);
  return record.ever_clicked && !record.showings ? kClickedEarlier : kFresh + record.showings;
}

ExposureEffects& ExposureEffects::operator=(const ExposureEffects& other) {
  const std::lock_guard guard(other.lock_);
  total_ = other.total_;
  updates_ = other.updates_;
  for (size_t i = 0; i < kCount; ++i) set(i, other.log_factor(i));
  return *this;
}

std::vector<size_t> ExposureEffects::pauses(size_t n) const {
  const std::lock_guard guard(lock_);
  std::vector<size_t> ends;
  for (size_t end = 0; end < n; ends.push_back(end)) {
    const uint64_t updates = updates_ + end;
    end = std::min<size_t>(end + period(updates) - updates % period(updates), n);
  }
  return ends;
}

void ExposureEffects::learn(const EffectCounts& added, size_t updates) {
  const std::lock_guard guard(lock_);
  for (uint64_t left = added.touched; left; left &= left - 1) {
    const int i = std::countr_zero(left);
    total_.counts[i].clicks += added.counts[i].clicks;
    total_.counts[i].expected += added.counts[i].expected;
  }
  const bool due = (updates_ & (period(updates_) - 1)) + updates >= period(updates_);
  updates_ += updates;
  if (!due) return;
  if (period(updates_) == kLongestPeriod)
    for (EffectCounts::Count& count : total_.counts)
      count = {count.clicks - count.clicks / kPeriodsRemembered, count.expected - count.expected / kPeriodsRemembered};
  refresh();
}

void ExposureEffects::set(size_t situation, float log_factor) {
  log_factors_[situation].store(log_factor, std::memory_order_relaxed);
  factors_[situation].store(std::exp(log_factor), std::memory_order_relaxed);
}

void ExposureEffects::refresh() {
  const auto clicks = [this](size_t i) { return static_cast<float>(total_.counts[i].clicks) / EffectCounts::kOne; };
  const auto expected = [this](size_t i) { return static_cast<float>(total_.counts[i].expected) / EffectCounts::kOne; };
  const auto log_ratio = [&](size_t i, float prior, float weight) {
    return std::log((clicks(i) + prior * weight) / (expected(i) + weight));
  };

  set(kFresh, 0);
  for (size_t i = kFresh + 1; i < kClickedEarlier; ++i)
    set(i, std::clamp(log_ratio(i, kFatigue * factor(i - 1), kFatigueWeight), -kMostEffect, log_factor(i - 1)));

  // The share of repeats that readers will still consider. Hope fades exponentially while none is clicked, and the
  // share counts twice, since a favourite's high odds would otherwise make up for a low share.
  for (size_t i = kClickedEarlier; i < kPosition; ++i) {
    // A repeat is likely in a new session, or at a lag next to one that pays.
    const auto pays = [&](size_t other) { return kPayingShare * clicks(other) > expected(other) + 1; };
    const bool has_shorter_lag = i > kClickedThisSession && i != kInHistory;
    const bool has_longer_lag = i + 1 != kInHistory && i + 1 != kPosition;
    const bool likely = i == kClickedEarlier || (has_shorter_lag && pays(i - 1)) || (has_longer_lag && pays(i + 1));
    const Hope& hope = likely ? kHighHope : kUsualHope;
    const float share =
        (clicks(i) + hope.clicks * std::exp(-expected(i) / hope.patience) + 1e-12f) / (expected(i) + hope.weight);
    set(i, std::clamp(2 * std::log(kFlattery * share), kHopeless, 0.0f));
  }

  float all_clicks = 1, all_expected = 1;
  for (size_t i = kPosition; i < kCount; ++i) {
    all_clicks += clicks(i);
    all_expected += expected(i);
  }
  const float overall = all_clicks / all_expected;
  for (size_t i = kPosition; i < kCount; ++i)
    set(i, std::clamp(log_ratio(i, overall, kPositionWeight) - std::log(overall), -kMostEffect, kMostEffect));
}

void ExposureEffects::transfer(Archive& archive) {
  for (EffectCounts::Count& count : total_.counts) {
    archive(count.clicks, count.expected);
    archive.require(std::min(count.clicks, count.expected) >= 0 && std::max(count.clicks, count.expected) < 1ll << 60,
                    "a count is out of range");
  }
  archive(updates_);
  for (size_t i = 0; i < kCount; ++i) {
    float value = log_factor(i);
    archive(value);
    archive.require(value >= kHopeless && value <= kMostEffect, "a factor is out of range");
    set(i, value);
  }
}

}  // namespace pyrec
