#include "model/crowd/ageing.h"

#include <numbers>
#include <numeric>

#include "base/fast_math.h"

namespace pyrec {

struct Ageing::Grid {
  static constexpr size_t kScales = 24;  // two thirds of an octave apart, from half an hour
  static constexpr std::array<float, 4> kFloors{0.004f, 0.02f, 0.1f, 1};
  static constexpr size_t kSize = kScales * kFloors.size();

  static float scale_of(size_t index) { return 1800 * std::exp2(static_cast<float>(index % kScales) * 2 / 3); }
  static float rate(float age, float scale, float floor) {
    return 1 + 1 / ((1 + age / scale) * (1 + age / scale) * floor);
  }
  static float age_at(size_t step) { return std::bit_cast<float>(static_cast<uint32_t>(step + 133 * 8) << 20) - 64; }

  Grid() {
    constexpr float kUsualScale = 2.4f * 86400, kUsualOctaves = 2;  // the prior: a half-life of about a day
    for (size_t i = 0; i < kSize; ++i) {
      const float octaves = std::log2(scale_of(i) / kUsualScale) / kUsualOctaves;
      log_priors[i] = -octaves * octaves / 2 - (kFloors[i / kScales] == 1 ? 2 : 0);
      for (size_t bin = 0; bin < kBins; ++bin) {
        rates[bin][i] = rate(age_at(bin * kStepsInABin + kStepsInABin / 2), scale_of(i), kFloors[i / kScales]);
        log_rates[bin][i] = std::log(rates[bin][i]);
      }
    }
  }

  std::array<float, kSize> log_priors, rates[kBins], log_rates[kBins];
};

void Ageing::fade(float left) {
  for (size_t bin = 0; bin < kBins; ++bin) clicks_[bin] *= left, exposures_[bin] *= left;
}

Ageing::Curve Ageing::curve() const {
  static const Grid grid;
  constexpr float kPriorClicks = 0.5f;
  // The level is free, so each curve is judged by how it shares the clicks out over the ages.
  std::array<float, Grid::kSize> weights = grid.log_priors, totals{};
  float clicks = 0;
  for (size_t bin = 0; bin < kBins; ++bin) {
    if (exposures_[bin] == 0) continue;
    clicks += clicks_[bin];
    for (size_t i = 0; i < Grid::kSize; ++i) {
      weights[i] += clicks_[bin] * grid.log_rates[bin][i];
      totals[i] += exposures_[bin] * grid.rates[bin][i];
    }
  }
  for (size_t i = 0; clicks > 0 && i < Grid::kSize; ++i) weights[i] -= clicks * std::log(totals[i]);
  const float most = std::ranges::max(weights);
  float sum = 0, log_scale = 0, log_floor = 0;
  for (size_t i = 0; i < Grid::kSize; ++i) {
    const float weight = halved((most - weights[i]) * std::numbers::log2e_v<float>);
    sum += weight;
    log_scale += weight * static_cast<float>(i % Grid::kScales);
    log_floor += weight * std::log(Grid::kFloors[i / Grid::kScales]);
  }
  const float scale = Grid::scale_of(0) * std::exp2(log_scale / sum * 2 / 3), floor = std::exp(log_floor / sum);

  Curve curve{Curve::kFirstLevel, (std::numbers::sqrt2_v<float> - 1) * scale, {}};
  for (size_t step = 0; step < kSteps; ++step)
    curve.freshness[step] = step + 1 < kSteps ? log_one_plus(Grid::rate(Grid::age_at(step), scale, floor) - 1) : 0;
  float total = 0;
  for (size_t bin = 0; bin < kBins; ++bin)
    total += exposures_[bin] * Grid::rate(Grid::age_at(bin * kStepsInABin + kStepsInABin / 2), scale, floor);
  if (total > 0) curve.level = std::clamp(std::log((clicks + kPriorClicks) / total), -25.0f, 10.0f);
  return curve;
}

void Ageing::transfer(Archive& archive) {
  archive(clicks_, exposures_);
  const auto is_exposure = [](float value) { return value >= 0 && value < 1e30f; };
  archive.require(std::ranges::all_of(clicks_, is_count) && std::ranges::all_of(exposures_, is_exposure),
                  "the clicks by age are wrong");
}

}  // namespace pyrec
