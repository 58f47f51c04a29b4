// Fitting a user's beliefs to their whole memory.
#include <algorithm>
#include <cmath>

#include "click_model.h"

namespace pyrec {
namespace {

constexpr size_t kRounds = 8, kFewestTraces = 50;
constexpr float kGainPrecision = 4, kMaxGain = 3;

struct Record {
  const Trace* trace;
  float cosine = 0, slope = 0, curvature = 0;
  float applied = 0;  // how much of the item's vector has been added to the taste
};

}  // namespace

// Gradient ascent on the posterior, with the one-pass tastes as the prior's mean. Biases and gain take Newton steps.
void ClickModel::polish(Beliefs& beliefs) const {
  if (settings_.polish == 0 || settings_.drift_resets || beliefs.tastes.empty()) return;
  std::vector<std::vector<Record>> groups(beliefs.tastes.size());
  for (const Trace& trace : beliefs.memory.cells())
    if (trace.slot != kNoSlot && trace.exposure > 0) groups[match(beliefs, trace.slot).taste].push_back({&trace});
  if (std::ranges::max(groups, {}, &std::vector<Record>::size).size() < kFewestTraces) return;

  const size_t width = codes_.width();
  const float trust = settings_.item_trust, precision = 1 / (settings_.polish * spread_ * spread_);
  std::vector<int16_t> change(width);
  std::vector<const int8_t*> rows;
  std::vector<float> weights;
  for (size_t round = 0; round <= kRounds; ++round) {
    float gain_slope = kGainPrecision * (1 - beliefs.gain), gain_curvature = kGainPrecision;
    float all_curvature = 1e-3f, all_cosine = 0, highest_bias = kBarred;
    for (size_t index = 0; index < groups.size(); ++index) {
      int16_t* taste = &beliefs.queries[index * width];
      float& bias = beliefs.tastes[index].bias;
      for (Record& record : groups[index]) record.cosine = codes_.cosine(taste, record.trace->slot);
      float curvature = 1, cosine = 0;
      for (int pass = 0; pass < 2; ++pass) {
        float slope = cosine = 0;
        curvature = 1;
        for (Record& record : groups[index]) {
          const float utility = sharpness(beliefs) * record.cosine + codes_.appeal(record.trace->slot) + bias;
          const float expected = record.trace->exposure * odds(utility + beliefs.level);
          const float clicks = static_cast<float>(record.trace->clicks), share = trust / (trust + expected);
          slope += record.slope = (clicks - expected) * share;
          curvature += record.curvature = (trust + clicks) * share * (1 - share);
          cosine += record.curvature * record.cosine;
        }
        bias += std::clamp(slope / curvature, -1.0f, 1.0f);
      }
      highest_bias = std::max(highest_bias, bias);
      all_curvature += curvature - 1;
      all_cosine += cosine;
      if (round == kRounds) continue;

      const float rate = 1 / (precision + curvature * std::pow(sharpness(beliefs) * spread_, 2.0f));
      rows.clear();
      weights.clear();
      for (Record& record : groups[index]) {
        const float lever = sharpness_ * (record.cosine - cosine / std::max(curvature - 1, 1e-3f));
        gain_slope += record.slope * lever;
        gain_curvature += record.curvature * lever * lever;
        const float step = rate * (sharpness(beliefs) * record.slope - precision * record.applied);
        record.applied += step;
        rows.push_back(codes_.code(record.trace->slot));
        weights.push_back(step * codes_.scale(record.trace->slot));
      }
      kernels().move(taste, rows.data(), weights.data(), rows.size(), width, change.data());
    }
    // The level takes what the biases share, and what a change of gain does to the typical item.
    for (Taste& taste : beliefs.tastes) taste.bias = std::max(taste.bias - highest_bias, -kMaxBias);
    beliefs.level += highest_bias;
    if (round == kRounds) break;
    const float gain = std::clamp(beliefs.gain + std::clamp(gain_slope / gain_curvature, -0.5f, 0.5f), 0.5f, kMaxGain);
    beliefs.level -= (gain - beliefs.gain) * sharpness_ * all_cosine / all_curvature;
    beliefs.gain = gain;
  }
}

}  // namespace pyrec
