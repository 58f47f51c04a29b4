// The features of some items for one user, as the ranker takes them.
#pragma once

#include "base/scratch.h"
#include "model/lasting_score.h"

namespace pyrec {

// The caller holds the model's lock.
class Features {
 public:
  static constexpr size_t kUsualRows = 256;

  Features(const LastingScore& score, std::span<const Slot> slots);

  const Inputs& inputs() const { return inputs_; }

 private:
  Scratch<float, kMostFeatures * kUsualRows> values_;
  Inputs inputs_;
};

}  // namespace pyrec
