// Learning items' appeal from slates. The caller holds the crowd's lock alone.
#pragma once

#include "model/model.h"

namespace pyrec {

// With `judge`, it first tests how well the appeals predict this slate.
void learn_appeal(Model& model, const Feedback& feedback, std::span<const Impression> shown, bool judge);
// At a pause: gives the catalogue the appeals that have changed. Until they pay, items keep their priors.
void publish_appeal(Model& model);

}  // namespace pyrec
