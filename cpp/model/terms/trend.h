// What is being read now, and what is being shown, at several time scales. With weights of opposite signs the two make
// a click rate, and with clicks alone a "most read".
//
//   trend(i) = sum over half-lives h of (w_h log(1 + clicks_h / 0.3) + v_h log(1 + showings_h / 0.1))
#pragma once

#include "base/scratch.h"
#include "model/terms/term.h"

namespace pyrec {

struct Trend : Term {
  static constexpr const char* kName = "trend";
  static constexpr size_t kFeatures = ItemActivity::kCounts;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
    if (!moment.settings.use_trend) return;
    Scratch<float, 256> ages(out.stride);
    std::ranges::fill(ages, 0);
    for (const Slot slot : slots) moment.activity.fetch(slot);
    for (size_t i = 0; i < slots.size(); ++i) {
      const ItemActivity& item = moment.activity[slots[i]];
      ages[i] = static_cast<float>(std::max(moment.time - item.time, 0.0));
      for (size_t k = 0; k < kFeatures; ++k) out[k][i] = item.counts[k];
    }
    for (size_t k = 0; k < kFeatures; ++k) {
      const float few = k < ItemActivity::kScales ? kFewClicks : kFewShowings;
      kernels().faded_logs(out[k], ages.data(), out.stride, 1 / few, 1 / kHalfLives[k % ItemActivity::kScales]);
    }
  }

 private:
  // In clicks: a count below these is hardly told from none.
  static constexpr float kFewClicks = 0.3f, kFewShowings = 0.1f;
};

}  // namespace pyrec
