// The weight of one term of the score: a Gaussian belief that starts from a sound prior, and takes a Newton step for
// each observation (online Laplace approximation; Chapelle and Li 2011).
#pragma once

#include "io/archive.h"

namespace pyrec {

class Coefficient {
 public:
  Coefficient(float mean, float deviation, float most, float least = 0)
      : value_(mean), prior_precision_(1 / (deviation * deviation)), most_(most), least_(least) {}

  float value() const { return value_; }
  // With the log-likelihood's slope and curvature.
  void observe(float slope, float curvature, float clicks = 1) {
    n_ = std::min(n_ + clicks, kRemembered);
    // The first observations were made with a worse model, and the latest tell of today's readers.
    precision_ += curvature - precision_ * clicks / (n_ + 1);
    value_ = std::clamp(value_ + slope / (prior_precision_ + precision_), least_, most_);
  }
  void set(float value) { value_ = std::clamp(value, least_, most_); }

  void transfer(Archive& archive) {
    archive(value_, precision_, n_);
    archive.require(value_ >= least_ && value_ <= most_ && is_count(precision_) && is_count(n_), "a weight is wrong");
  }

 private:
  static constexpr float kRemembered = 20'000;  // observations

  float value_, precision_ = 0, n_ = 0;
  float prior_precision_, most_, least_;
};

}  // namespace pyrec
