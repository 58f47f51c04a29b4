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

}  // namespace

Noise::Noise(const Settings& settings, uint64_t& random)
    : active_(settings.exploration > 0),
      scale_(settings.exploration * settings.noise / Mark::kWhole),
      draw_(active_ ? mix(random++) : 0) {}

float Noise::bonus(const Candidate& candidate) const {
  return active_ ? scaled(candidate.mark, kNormals[mix(draw_ + candidate.slot) % kNormals.size()]) : 0;
}

void Noise::write_bonuses(std::span<const Mark> marks, float* __restrict bonuses) const {
  const float* normals = &kNormals[draw_ % kMaxRanked];
  for (size_t i = 0; i < marks.size(); ++i) bonuses[i] = scaled(marks[i], normals[i]);
}

}  // namespace pyrec
