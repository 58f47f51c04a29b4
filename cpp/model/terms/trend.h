// What is being read now, and what is being shown. With weights of opposite signs the two make a click rate, and with
// clicks alone a "most read". The features are the logs of clicks at six half-lives and of showings at five, how lately
// the item was last met, and the logs of all its clicks and of its recent ones.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct TrendTerm {
  static constexpr const char* kName = "trend";
  static constexpr size_t kTimed = ItemActivity::kCounts + 1, kFeatures = kTimed + 2;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    constexpr float kFewClicks = 0.3f, kFewShowings = 0.1f;  // a count below these is hardly told from none
    const Crowd& crowd = score.moment.model.crowd;
    if (!score.moment.model.settings.use_trend) return;
    const Instant now = score.moment.instant();
    Scratch<float, 256> ages(out.stride);
    std::ranges::fill(ages, 0);
    for (const Slot slot : slots) crowd.activity().fetch(slot);
    for (size_t i = 0; i < slots.size(); ++i) {
      const ItemActivity& item = crowd.activity()[slots[i]];
      ages[i] = now.since(item.time);
      for (size_t k = 0; k < ItemActivity::kCounts; ++k) out[k][i] = item.counts[k];
      out[kTimed - 1][i] = item.is_blank() ? 0 : 3600 / (5 + ages[i]);
      out[kTimed][i] = crowd.neighbours().clicks(slots[i]);
      out[kTimed + 1][i] = crowd.neighbours().recent_clicks(slots[i]);
    }
    for (size_t k = 0; k < ItemActivity::kCounts; ++k) {
      const float few = k < ItemActivity::kScales ? kFewClicks : kFewShowings;
      kernels().faded_logs(out[k], ages.data(), out.stride, 1 / few, 1 / kHalfLives[k % ItemActivity::kScales]);
    }
    kernels().faded_logs(out[kTimed - 1], nullptr, 3 * out.stride, 1, 0);
  }
};

}  // namespace pyrec
