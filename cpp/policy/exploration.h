// How far a slate strays from the best scores, by the `exploration` setting.
#pragma once

#include "model/lasting_score.h"
#include "policy/selection.h"

namespace pyrec {

// At a `diversity` of a half, likeness to a pick costs what likeness to a taste earns.
inline float diversity_penalty(const LastingScore& lasting, float diversity) {
  return std::min(diversity / (1 - diversity), 20.0f) * lasting.likeness();
}

// A user with no taste gets some variety unasked, and noise so that such users do not all get one slate.
inline Order exploring_order(const LastingScore& lasting, float diversity, bool is_sampled, uint64_t seed) {
  constexpr float kNewcomerDiversity = 0.2f, kNewcomerNoise = 2;
  constexpr float kTemperature = 0.75f;  // logits, at exploration 1
  constexpr float kHalfEven = 2;         // the exploration at which half of a draw's chance is spread evenly
  const float exploration = lasting.moment.model.settings.exploration;
  const bool is_newcomer =
      lasting.n_queries() == 0 && !lasting.moment.is_timely && lasting.moment.estimates->outside_share == 0;
  Order order{diversity_penalty(lasting, std::max(diversity, is_newcomer ? kNewcomerDiversity : 0)), 0, {}, seed};
  if (is_sampled && exploration > 0) {
    order.sampling = {std::max(kTemperature * std::sqrt(exploration), 1e-6f), exploration / (exploration + kHalfEven)};
  } else if (is_newcomer) {
    order.noise = std::min(kNewcomerNoise * exploration, 1.0f);
  }
  return order;
}

}  // namespace pyrec
