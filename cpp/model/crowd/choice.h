// What a choice among a slate's items says about the weight of a feature. How readily the user clicks plays no part.
#pragma once

#include "model/crowd/coefficient.h"
#include "model/feedback.h"

namespace pyrec {

// `feature(i)` is that of the item at a position.
template <class Feature>
void observe_choice(Coefficient& weight, std::span<const Impression> shown, Feature feature) {
  if (std::ranges::none_of(shown, &Impression::clicked)) return;
  float total = 1e-30f, sum = 0, squares = 0, chosen = 0, n_clicks = 0;
  for (size_t i = 0; i < shown.size(); ++i) {
    const float value = feature(i) - feature(0);
    total += shown[i].chance, sum += shown[i].chance * value, squares += shown[i].chance * value * value;
    if (shown[i].clicked) chosen += value, ++n_clicks;
  }
  const float mean = sum / total;
  if (squares > 0) weight.observe(chosen / n_clicks - mean, std::max(squares / total - mean * mean, 0.0f));
}

}  // namespace pyrec
