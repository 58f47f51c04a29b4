// The weights of the timely terms' features, learned online by Adagrad from zero.
#pragma once

#include <array>

#include "base/fast_math.h"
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

// The log-likelihood that a part of the score has added lately, on events that it had not learned from yet. A part
// that does not pay is left out, so that its noise costs neither clicks nor time.
class Gain {
 public:
  void add(float gain) { sum_ += std::clamp(gain, -kMost, kMost) - kLeast - sum_ / kRemembered; }
  bool pays(bool has_paid) const { return sum_ > (has_paid ? 0 : kToStart); }
  void transfer(Archive& archive) {
    archive(sum_);
    archive.require(moderate(sum_), "a gain is wrong");
  }

 private:
  static constexpr float kRemembered = 2000;  // events
  static constexpr float kLeast = 0.003f;     // for an event: less is not worth the time
  static constexpr float kMost = 3;           // either way, so that no one event decides
  static constexpr float kToStart = 4;        // chance reaches this one time in fifty

  float sum_ = 0;
};

// What kind of reader this is just now, each from 0 to 1. One in mid-visit has seen the front page and follows links,
// and the more so the sooner after a click; one who has read much has read the obvious.
struct ReaderState {
  static constexpr size_t kCount = 4;
  static constexpr float kFollowing = 120;  // seconds: the half-life of having just clicked

  ReaderState(const Reading& reading, double time)
      : shares{1, static_cast<float>(reading.is_mid_visit(time)),
               halved(static_cast<float>(std::fabs(time - reading.last_time)) / kFollowing),
               1 - static_cast<float>(std::ranges::count(reading.clicks, kNoSlot)) / Reading::kClicks} {}
  // For lists that all readers share.
  ReaderState() : shares{1, 0.5f, 0.25f, 0.5f} {}

  std::array<float, kCount> shares;
};

// Each feature has a weight for each of those states, and they add up.
class Weights {
 public:
  FeatureVector at(const ReaderState& state) const {
    FeatureVector sums{};
    for (size_t s = 0; s < ReaderState::kCount; ++s)
      for (size_t k = 0; k < kFeatures; ++k) sums[k] += state.shares[s] * weights_[s][k].value;
    return sums;
  }

  // A state's own weights take shorter steps, since they are corrections.
  void step(const FeatureVector& gradient, const ReaderState& state, float rate) {
    for (size_t s = 0; s < ReaderState::kCount; ++s)
      for (size_t k = 0; state.shares[s] > 1e-3f && k < kFeatures; ++k)
        weights_[s][k].step(state.shares[s] * gradient[k], s ? rate * kCorrection : rate);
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
      for (auto& weights : weights_) archive(weights[k]);
    }
  }

 private:
  static constexpr float kCorrection = 0.5f;  // a share of the rate

  std::array<std::array<Learned, kFeatures>, ReaderState::kCount> weights_;
};

}  // namespace pyrec
