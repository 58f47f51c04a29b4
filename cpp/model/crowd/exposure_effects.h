// What the way in which an item is shown does to its odds: fatigue, repeats and position bias. All users teach it.
//
//   factor(situation) = (clicks + prior) / (expected clicks + prior), squared for a repeat
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "base/locks.h"
#include "model/user/item_memory.h"

namespace pyrec {

// The situations in which an item can be shown. Each has a learned factor on the item's odds.
namespace situation {

// The steps since a click at which a new situation begins.
constexpr std::array<uint32_t, 14> kLags{0, 1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 64, 128, 255};
constexpr size_t kPositions = 16;

// The situations that follow kFresh count the times that an item was ignored in this session.
constexpr size_t kFresh = 0, kClickedEarlier = 1 + ItemRecord::kMaxShowings, kClickedThisSession = kClickedEarlier + 1;
constexpr size_t kInHistory = kClickedThisSession + kLags.size(), kPosition = kInHistory + kLags.size();
constexpr size_t kCount = kPosition + kPositions;

constexpr bool is_repeat(size_t situation) { return situation >= kClickedEarlier && situation < kPosition; }
constexpr size_t at_position(size_t position) {
  return kPosition + (position < kPositions ? position : kPositions - 1);
}

size_t of(const ItemRecord& record, uint32_t now, uint32_t session_start);

}  // namespace situation

// Clicks and expected clicks in each situation. They are integers, so the order of adding does not matter.
struct EffectCounts {
  static constexpr float kOne = 1 << 16;
  struct Count {
    int64_t clicks, expected;
  };

  void add(size_t situation, bool clicked, float expected) {
    counts[situation].clicks += clicked ? static_cast<int64_t>(kOne) : 0;
    counts[situation].expected += static_cast<int64_t>(expected * kOne);
    touched |= 1ull << situation;
  }

  std::array<Count, situation::kCount> counts{};
  uint64_t touched = 0;
};

// The factors change only after fixed numbers of updates. A batch that stops at those points therefore gives the
// same results on any number of threads.
class ExposureEffects {
 public:
  ExposureEffects() { refresh(); }
  ExposureEffects(const ExposureEffects& other) { *this = other; }
  ExposureEffects& operator=(const ExposureEffects& other);

  float log_factor(size_t situation) const { return log_factors_[situation].load(std::memory_order_relaxed); }
  float factor(size_t situation) const { return factors_[situation].load(std::memory_order_relaxed); }

  // The counts, among the next n updates, after which the factors change. The last is n.
  std::vector<size_t> pauses(size_t n) const;
  void learn(const EffectCounts& added, size_t updates);
  void transfer(Archive& archive);

 private:
  void refresh();
  void set(size_t situation, float log_factor);

  mutable SpinLock lock_;
  EffectCounts total_;
  uint64_t updates_ = 0;
  std::array<std::atomic<float>, situation::kCount> log_factors_, factors_;
};

}  // namespace pyrec
