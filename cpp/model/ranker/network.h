// A small network that scores items: one hidden layer of ReLUs beside a linear path, as in Wide & Deep (Cheng et al.
// 2016). It learns online, by Adagrad on a softmax over the items that a user chose among.
//
//   output(x) = linear . x + outputs . relu(weights x + state weights s + biases), less the same at x = 0
//
// So an item with no features scores 0, whatever the user's state s.
#pragma once

#include <array>
#include <span>

#include "io/archive.h"
#include "simd/kernels.h"

namespace pyrec {

constexpr size_t kMostFeatures = 64, kStates = 8;

// The name of each feature's term.
std::span<const char* const> feature_terms();

struct Inputs {
  Columns columns;  // of the features, with a row for each item
  size_t n;
  std::array<float, kStates> state;
};

class Network {
 public:
  // `outputs` has room for the columns' stride.
  void predict(const Inputs& inputs, float* outputs) const { forward(inputs, outputs, nullptr); }
  // The first item's output, shared out over its features by integrated gradients (Sundararajan et al. 2017).
  std::array<float, kMostFeatures> attribute(const Inputs& inputs) const;

  // `offsets` are the items' logits without the network, and `targets` their shares of the click. Returns what the
  // network added to the log-likelihood of the choice, before it learned from it.
  float learn(const Inputs& inputs, const float* offsets, const float* targets, float rate);
  void set_linear(size_t feature, float weight) { linear_[feature] = weight; }

  // Features are stored by their terms' names, so a file from before a term was added still opens.
  void transfer(Archive& archive);

 private:
  using Units = std::array<float, kHidden>;
  static constexpr size_t kInputs = kMostFeatures + kStates;

  Units biases_for(const Inputs& inputs) const;
  void forward(const Inputs& inputs, float* outputs, float* hidden) const;
  void follow_moments(const Inputs& inputs);
  void step(const Inputs& inputs, const float* hidden, const float* surprises, float rate);

  // The weights are for raw inputs. Steps are taken as if those were standardised, by their running moments.
  std::array<float, kInputs> linear_{}, linear_squares_{}, means_{}, variances_{};
  std::array<Units, kInputs> weights_{}, weight_squares_{};
  Units biases_{}, bias_squares_{}, outputs_{}, output_squares_{};
  float n_steps_ = 0;
};

}  // namespace pyrec
