// How new an item is: at four half-lives, on a log scale, and against the user's last visit.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct FreshnessTerm {
  static constexpr std::array<float, 4> kAgeHalfLives{20, 600, 3 * 3600, 2 * 86400};  // seconds
  static constexpr const char* kName = "freshness";
  static constexpr size_t kFeatures = kAgeHalfLives.size() + 2;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    constexpr float kAtBirth = 8;  // so that each feature falls evenly for about three half-lives
    const Moment& moment = score.moment;
    if (!moment.model.settings.use_freshness) return;
    const double now = moment.instant().time, last_visit = moment.user.reading.last_visit(now);
    const double away = last_visit == Reading::kNever ? 0 : now - last_visit;
    Scratch<float, 256> ages(out.stride);
    std::ranges::fill(ages, 0);
    for (size_t i = 0; i < slots.size(); ++i) {
      ages[i] = moment.age(slots[i]);
      for (size_t k = 0; k < kAgeHalfLives.size(); ++k) out[k][i] = ages[i] < 16 * kAgeHalfLives[k];
      out[kFeatures - 2][i] = ages[i] < away;
      out[kFeatures - 1][i] = static_cast<float>(Ageing::kSteps - 1 - Ageing::step_of(ages[i])) / 32;
    }
    for (size_t k = 0; k < kAgeHalfLives.size(); ++k)
      kernels().faded_logs(out[k], ages.data(), out.stride, kAtBirth, 1 / kAgeHalfLives[k]);
  }
};

}  // namespace pyrec
