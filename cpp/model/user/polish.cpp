// Fitting a user's profile to their whole memory.
#include <algorithm>
#include <cmath>

#include "model/user/learner.h"

namespace pyrec {
namespace {

constexpr size_t kPolishRounds = 8;    // later ones barely move a taste
constexpr size_t kFewestRecords = 50;  // of one taste: with fewer, one pass does as well
constexpr float kGainPrecision = 4;    // of the prior that a user's gain is 1
constexpr float kMinGain = 0.5f, kMaxGain = 3;
constexpr float kLongestBiasStep = 1, kLongestGainStep = 0.5f;  // Newton overshoots far from the optimum

struct Fitted {
  const ItemRecord* record;
  float cosine = 0, slope = 0, curvature = 0;
  float applied = 0;  // how much of the item's vector has been added to the taste
};

}  // namespace

// Gradient ascent on the posterior, with the one-pass tastes as the prior's mean. Biases and gain take Newton steps.
void Learner::polish() {
  const Codes& codes = model_.catalogue.codes();
  const LastingScore first = score();
  const float spread = model_.catalogue.space().spread;
  const float shared_sharpness = first.slope() / profile_.gain;
  if (settings_.polish == 0 || settings_.drift_resets || profile_.tastes.empty()) return;
  std::vector<std::vector<Fitted>> groups(profile_.tastes.size());
  for (const ItemRecord& record : profile_.memory.cells())
    if (record.slot != kNoSlot && record.exposure > 0) groups[first.match(record.slot).query].push_back({&record});
  if (std::ranges::max(groups, {}, &std::vector<Fitted>::size).size() < kFewestRecords) return;

  const size_t width = codes.width();
  const float trust = settings_.item_trust, precision = 1 / (settings_.polish * spread * spread);
  std::vector<const int8_t*> rows;
  std::vector<float> weights;
  for (size_t round = 0; round <= kPolishRounds; ++round) {
    const float sharpness = shared_sharpness * profile_.gain;
    float gain_slope = kGainPrecision * (1 - profile_.gain), gain_curvature = kGainPrecision;
    float all_curvature = 1e-3f, all_cosine = 0, highest_bias = kBarred;
    for (size_t index = 0; index < groups.size(); ++index) {
      int16_t* taste = &profile_.queries[index * width];
      float& bias = profile_.tastes[index].bias;
      for (Fitted& item : groups[index]) item.cosine = codes.cosine(taste, item.record->slot);
      float curvature = 1, cosine = 0;
      for (int pass = 0; pass < 2; ++pass) {
        float slope = cosine = 0;
        curvature = 1;
        for (Fitted& item : groups[index]) {
          const float utility = sharpness * item.cosine + first.prior(item.record->slot) + first.taste_weight() * bias;
          const float expected = item.record->exposure * odds(utility + first.level());
          const float clicks = static_cast<float>(item.record->clicks), share = first.novelty(expected);
          slope += item.slope = (clicks - expected) * share;
          curvature += item.curvature = (trust + clicks) * share * (1 - share);
          cosine += item.curvature * item.cosine;
        }
        bias += std::clamp(slope / curvature, -kLongestBiasStep, kLongestBiasStep);
      }
      highest_bias = std::max(highest_bias, bias);
      all_curvature += curvature - 1;
      all_cosine += cosine;
      if (round == kPolishRounds) continue;

      const float rate = 1 / (precision + curvature * std::pow(sharpness * spread, 2.0f));
      rows.clear();
      weights.clear();
      for (Fitted& item : groups[index]) {
        const float lever = shared_sharpness * (item.cosine - cosine / std::max(curvature - 1, 1e-3f));
        gain_slope += item.slope * lever;
        gain_curvature += item.curvature * lever * lever;
        const float step = rate * (sharpness * item.slope - precision * item.applied);
        item.applied += step;
        rows.push_back(codes.code(item.record->slot));
        weights.push_back(step * codes.scale(item.record->slot));
      }
      kernels().move(taste, rows.data(), weights.data(), rows.size(), width);
    }
    // The level takes what the biases share, and what a change of gain does to the typical item.
    for (Taste& taste : profile_.tastes) taste.bias = std::max(taste.bias - highest_bias, -kMaxBias);
    profile_.level += first.taste_weight() * highest_bias;
    if (round == kPolishRounds) break;
    const float gain =
        std::clamp(profile_.gain + std::clamp(gain_slope / gain_curvature, -kLongestGainStep, kLongestGainStep),
                   kMinGain, kMaxGain);
    profile_.level -= (gain - profile_.gain) * shared_sharpness * all_cosine / all_curvature;
    profile_.gain = gain;
  }
}

}  // namespace pyrec
