// What is being read now, and what is being shown, at several time scales. With weights of opposite signs the two make
// a click rate, and with clicks alone a "most read".
//
//   trend(i) = sum over half-lives h of (w_h log(1 + clicks_h / 0.3) + v_h log(1 + showings_h / 0.1)) + u appeal(i)
//
// The last lets the counts take over from the appeal, which knows nothing of time.
#pragma once

#include "base/scratch.h"
#include "model/terms/appeal.h"

namespace pyrec {

struct Trend : Term {
  static constexpr const char* kName = "trend";
  static constexpr size_t kFeatures = ItemActivity::kCounts + 1;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
    if (!moment.settings.use_trend) return;
    Scratch<float, 256> ages(out.stride);
    std::ranges::fill(ages, 0);
    for (const Slot slot : slots) moment.activity.fetch(slot);
    for (size_t i = 0; i < slots.size(); ++i) {
      const ItemActivity& item = moment.activity[slots[i]];
      out[kFeatures - 1][i] =
          moment.has_slates ? kAppealScale * std::max(moment.catalogue.codes().appeal(slots[i]), -Appeal::kMost) : 0;
      ages[i] = moment.now.since(item.time);
      for (size_t k = 0; k < ItemActivity::kScales; ++k) out[k][i] = item.counts[k];
      for (size_t k = ItemActivity::kScales; moment.has_slates && k < ItemActivity::kCounts; ++k)
        out[k][i] = item.counts[k];
    }
    for (size_t k = 0; k < ItemActivity::kCounts; ++k) {
      const float few = k < ItemActivity::kScales ? kFewClicks : kFewShowings;
      kernels().faded_logs(out[k], ages.data(), out.stride, 1 / few, 1 / kHalfLives[k % ItemActivity::kScales]);
    }
  }

 private:
  // In clicks: a count below these is hardly told from none.
  static constexpr float kFewClicks = 0.3f, kFewShowings = 0.1f;
  static constexpr float kAppealScale = 3;  // so that it spans about as much as the logs do, and is learned as fast
};

}  // namespace pyrec
