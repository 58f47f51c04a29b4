#include "model/ranker/network.h"

#include <numbers>
#include <numeric>

#include "base/fast_math.h"
#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kMomentsRemembered = 2000;  // steps
constexpr float kFirstSteps = 50;           // before the hidden layer starts, in which the moments settle
constexpr float kLeastVariance = 0.2f;      // of an input, so that a rare one does not take huge steps
constexpr float kMostWeight = 50;
constexpr float kNegligible = 3e-4f;  // a surprise

// Turns logits into chances, and returns the log of their sum.
float softmax(std::span<float> values) {
  const float highest = std::ranges::max(values);
  for (float& value : values) value = halved((highest - value) * std::numbers::log2e_v<float>);
  const float total = std::reduce(values.begin(), values.end());
  for (float& value : values) value /= total;
  return highest + std::log(total);
}

// The squares fade, so that the steps never shrink to nothing.
float adagrad(float gradient, float& squares) {
  squares += gradient * gradient - 1e-4f * squares;
  return gradient / std::sqrt(1 + squares);
}

// In a fixed order, so that every machine rounds alike. n is a multiple of 16.
template <class Value>
float sum_of(size_t n, Value value) {
  float lanes[16] = {};
  for (size_t at = 0; at < n; at += 16)
    for (size_t i = 0; i < 16; ++i) lanes[i] += value(at + i);
  for (size_t i = 0; i < 4; ++i) lanes[i] = (lanes[i] + lanes[i + 4]) + (lanes[i + 8] + lanes[i + 12]);
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

float uniform(uint64_t seed) { return static_cast<float>(mix(seed) >> 40) * 0x1p-23f - 1; }

}  // namespace

Network::Units Network::biases_for(const Inputs& inputs) const {
  Units biases = biases_;
  for (size_t k = 0; k < kStates; ++k)
    for (size_t unit = 0; unit < kHidden; ++unit) biases[unit] += weights_[kMostFeatures + k][unit] * inputs.state[k];
  return biases;
}

void Network::forward(const Inputs& inputs, float* outputs, float* hidden) const {
  const Units biases = biases_for(inputs);
  kernels().forward(inputs.columns, {linear_.data(), weights_[0].data(), biases.data(), outputs_.data()}, outputs,
                    hidden);
  float blank = 0;
  for (size_t unit = 0; unit < kHidden; ++unit) blank += outputs_[unit] * std::max(biases[unit], 0.0f);
  for (size_t i = 0; i < inputs.n; ++i) outputs[i] -= blank;
}

std::array<float, kMostFeatures> Network::attribute(const Inputs& inputs) const {
  const Units biases = biases_for(inputs);
  std::array<float, kMostFeatures> parts{};
  for (size_t k = 0; k < inputs.columns.count; ++k) parts[k] = linear_[k] * inputs.columns[k][0];
  for (size_t unit = 0; unit < kHidden; ++unit) {
    float rise = 0;
    for (size_t k = 0; k < inputs.columns.count; ++k) rise += weights_[k][unit] * inputs.columns[k][0];
    const float active = rise == 0 ? 0 : (std::max(biases[unit] + rise, 0.0f) - std::max(biases[unit], 0.0f)) / rise;
    for (size_t k = 0; k < inputs.columns.count; ++k)
      parts[k] += outputs_[unit] * active * weights_[k][unit] * inputs.columns[k][0];
  }
  return parts;
}

void Network::follow_moments(const Inputs& inputs) {
  const float rate = 1 / std::min(++n_steps_, kMomentsRemembered), n = static_cast<float>(inputs.n);
  n_steps_ = std::min(n_steps_, kMomentsRemembered);
  const auto follow = [&](size_t k, float mean, float square) {
    const float shift = mean - means_[k];
    means_[k] += rate * shift;
    variances_[k] += rate * (std::max(square - mean * mean, 0.0f) + (1 - rate) * shift * shift - variances_[k]);
  };
  for (size_t k = 0; k < inputs.columns.count; ++k) {
    const float* column = inputs.columns[k];
    follow(k, sum_of(inputs.columns.stride, [=](size_t i) { return column[i]; }) / n,
           sum_of(inputs.columns.stride, [=](size_t i) { return column[i] * column[i]; }) / n);
  }
  for (size_t k = 0; k < kStates; ++k) follow(kMostFeatures + k, inputs.state[k], inputs.state[k] * inputs.state[k]);
  if (n_steps_ != kFirstSteps) return;
  for (size_t unit = 0; unit < kHidden; ++unit) {
    outputs_[unit] = (unit % 2 ? 1 : -1) * 0.1f;
    for (size_t k = 0; k < kInputs; ++k) {
      weights_[k][unit] = variances_[k] > 0 ? 0.2f * uniform(k * kHidden + unit) / std::sqrt(variances_[k] + 0.25f) : 0;
      biases_[unit] -= weights_[k][unit] * means_[k];
    }
  }
}

void Network::step(const Inputs& inputs, const float* hidden, const float* surprises, float rate) {
  const size_t stride = inputs.columns.stride, n_features = inputs.columns.count;
  Scratch<uint32_t, 256> rows(inputs.n);
  Scratch<Units, 256> deltas(inputs.n);
  Units sums{};
  size_t n = 0;
  for (uint32_t i = 0; i < inputs.n; ++i) {
    if (std::fabs(surprises[i]) < kNegligible) continue;
    for (size_t unit = 0; unit < kHidden; ++unit)
      sums[unit] += deltas[n][unit] = hidden[unit * stride + i] > 0 ? surprises[i] * outputs_[unit] : 0;
    rows[n++] = i;
  }
  std::array<Units, kInputs> gradients{};
  kernels().backward(inputs.columns, rows.data(), deltas[0].data(), n, gradients[0].data());
  for (size_t k = 0; k < kStates; ++k)
    for (size_t unit = 0; unit < kHidden; ++unit) gradients[kMostFeatures + k][unit] = sums[unit] * inputs.state[k];

  const auto move = [](float& weight, float step) { weight = std::clamp(weight + step, -kMostWeight, kMostWeight); };
  const auto weighed = [&](const float* column) {
    return sum_of(stride, [=](size_t i) { return surprises[i] * column[i]; });
  };
  Units shifts{};
  for (size_t k = 0; k < kInputs; k = k + 1 == n_features ? kMostFeatures : k + 1) {
    if (variances_[k] == 0) continue;
    const float scale = 1 / std::sqrt(variances_[k] + kLeastVariance), mean = means_[k];
    if (k < n_features)
      move(linear_[k], rate * scale * adagrad(scale * weighed(inputs.columns[k]), linear_squares_[k]));
    for (size_t unit = 0; unit < kHidden; ++unit) {
      const float step =
          rate * scale * adagrad(3 * scale * (gradients[k][unit] - mean * sums[unit]), weight_squares_[k][unit]);
      move(weights_[k][unit], step);
      shifts[unit] += step * mean;
    }
  }
  for (size_t unit = 0; unit < kHidden; ++unit) {
    biases_[unit] += rate * adagrad(sums[unit], bias_squares_[unit]) - shifts[unit];
    move(outputs_[unit], rate * adagrad(weighed(hidden + unit * stride), output_squares_[unit]));
  }
}

float Network::learn(const Inputs& inputs, const float* offsets, const float* targets, float rate) {
  const size_t n = inputs.n, stride = inputs.columns.stride;
  follow_moments(inputs);
  Scratch<float, 256> outputs(stride), surprises(stride);
  Scratch<float, 256 * kHidden> hidden(stride * kHidden);
  forward(inputs, outputs.data(), hidden.data());
  std::ranges::fill(surprises, 0);
  std::copy_n(offsets, n, surprises.begin());
  float gain = softmax(surprises.first(n));
  for (size_t i = 0; i < n; ++i) surprises[i] = offsets[i] + outputs[i];
  gain -= softmax(surprises.first(n));
  for (size_t i = 0; i < n; ++i) {
    gain += targets[i] * outputs[i];
    surprises[i] = targets[i] - surprises[i];
  }
  step(inputs, hidden.data(), surprises.data(), rate);
  return gain;
}

void Network::transfer(Archive& archive) {
  const auto transfer_input = [&](size_t k) {
    archive(linear_[k], linear_squares_[k], means_[k], variances_[k], weights_[k], weight_squares_[k]);
    archive.require(moderate(linear_[k]) && is_count(linear_squares_[k]) && moderate(means_[k]) &&
                        is_count(variances_[k]) && std::ranges::all_of(weights_[k], moderate) &&
                        std::ranges::all_of(weight_squares_[k], is_count),
                    "a weight is wrong");
  };
  const std::span<const char* const> terms = feature_terms();
  std::vector<std::string> stored(terms.begin(), terms.end());
  archive(stored);
  for (size_t i = 0, k = 0; i < stored.size(); ++i, ++k) {
    if (i == 0 || stored[i] != stored[i - 1])
      k = static_cast<size_t>(std::find(terms.begin(), terms.end(), stored[i]) - terms.begin());
    archive.require(k < terms.size() && terms[k] == stored[i], "it has an unknown feature");
    transfer_input(k);
  }
  for (size_t k = kMostFeatures; k < kInputs; ++k) transfer_input(k);
  archive(biases_, bias_squares_, outputs_, output_squares_, n_steps_);
  archive.require(std::ranges::all_of(biases_, moderate) && std::ranges::all_of(outputs_, moderate) &&
                      is_count(n_steps_) && std::ranges::all_of(bias_squares_, is_count) &&
                      std::ranges::all_of(output_squares_, is_count),
                  "a weight is wrong");
}

}  // namespace pyrec
