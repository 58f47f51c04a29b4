// The weights of the timely terms' features, learned online by Adagrad from zero.
#pragma once

#include <array>

#include "model/terms.h"

namespace pyrec {

constexpr size_t kFeatures = Terms::kFeatures;
using FeatureVector = std::array<float, kFeatures>;

// One number that climbs its gradient, in ever shorter steps.
struct Learned {
  void step(float gradient, float rate) {
    squares += gradient * gradient - squares * kForgotten;
    value = std::clamp(value + rate * gradient / std::sqrt(1 + squares), -kMost, kMost);
  }
  void transfer(Archive& archive) {
    archive(value, squares);
    archive.require(std::fabs(value) <= kMost && is_count(squares), "a weight is wrong");
  }

  static constexpr float kMost = 10;
  static constexpr float kForgotten = 2e-5f;  // a share, at each step: the steps never shrink to nothing

  float value = 0, squares = 0;
};

// A reader in mid-visit has seen the front page and follows links, so each feature has an extra weight for them.
class Weights {
 public:
  // `mid_visit` is from 0 to 1.
  FeatureVector at(float mid_visit) const {
    FeatureVector weights;
    for (size_t k = 0; k < kFeatures; ++k) weights[k] = always_[k].value + mid_visit * mid_visit_[k].value;
    return weights;
  }

  void step(const FeatureVector& gradient, bool mid_visit, float rate) {
    for (size_t k = 0; k < kFeatures; ++k) always_[k].step(gradient[k], rate);
    for (size_t k = 0; mid_visit && k < kFeatures; ++k) mid_visit_[k].step(gradient[k], rate);
  }

  // By name, so that a file from before a feature was added still opens.
  void transfer(Archive& archive) {
    std::vector<std::string> names;
    Terms().each_timely([&](const auto& term, size_t) {
      for (size_t k = 0; k < term.kFeatures; ++k) names.push_back(term.kName + std::to_string(k));
    });
    std::vector<std::string> stored = names;
    archive(stored);
    for (const std::string& name : stored) {
      const auto k = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
      archive.require(k < kFeatures, "it has an unknown feature");
      archive(always_[k], mid_visit_[k]);
    }
  }

 private:
  std::array<Learned, kFeatures> always_, mid_visit_;
};

}  // namespace pyrec
