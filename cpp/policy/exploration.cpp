#include "policy/exploration.h"

#include "simd/kernels.h"

namespace pyrec {
namespace {

// Close to standard normal. A slate reads a window of it.
const auto kNormals = [] {
  std::array<float, 2 * kMaxRanked> normals;
  for (size_t i = 0; i < normals.size(); ++i) {
    const uint64_t bits = mix(i);
    const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    normals[i] = (static_cast<float>(sum) / 65536 - 2) * std::sqrt(3.0f);
  }
  return normals;
}();

constexpr float kTrialShare = 0.5f;                          // of all places, at exploration 1; a slate has one at most
constexpr float kNewcomerNoise = 2, kMostNewcomerNoise = 1;  // logits, at exploration 1

}  // namespace

float trial_chance(const Settings& settings, size_t k) {
  return 1 - std::exp(-kTrialShare * settings.exploration * static_cast<float>(k));
}

bool holds_trial(const Settings& settings, size_t k, uint64_t& random, uint64_t salt) {
  return static_cast<float>(mix(random++ ^ mix(salt)) >> 40) * 0x1p-24f < trial_chance(settings, k);
}

Noise::Noise(const Settings& settings, uint64_t& random)
    : active_(settings.exploration > 0),
      scale_(settings.exploration * settings.noise / Mark::kWhole),
      newcomer_scale_(std::min(settings.exploration * kNewcomerNoise, kMostNewcomerNoise)),
      draw_(active_ ? mix(random++) : 0) {}

float Noise::bonus(const Candidate& candidate) const {
  return active_ ? scaled(candidate.mark, kNormals[mix(draw_ + candidate.slot) % kNormals.size()]) : 0;
}

float Noise::newcomer_bonus(Slot slot) const { return newcomer_scale_ * kNormals[mix(draw_ + slot) % kNormals.size()]; }

void Noise::write_bonuses(std::span<const Mark> marks, float* __restrict bonuses) const {
  const float* normals = &kNormals[draw_ % kMaxRanked];
  for (size_t i = 0; i < marks.size(); ++i) bonuses[i] = scaled(marks[i], normals[i]);
}

}  // namespace pyrec
