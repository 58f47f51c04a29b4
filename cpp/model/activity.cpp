#include "model/activity.h"

#include <algorithm>

#include "base/fast_math.h"

namespace pyrec {
namespace {

static_assert(sizeof(ItemActivity) == 64);
constexpr size_t kScales = ItemActivity::kScales, kCounts = ItemActivity::kCounts;
constexpr float kNegligible = 1e-6f;  // clicks: less is dropped
constexpr std::array<float, kScales> kMostReadWeights{0, 0, 1, 1e-2f, 1e-4f, 1e-6f};

// For each count, with a spare one that fills the last vector.
constexpr auto kRates = [] {
  std::array<float, 2 * kScales> rates;
  for (size_t i = 0; i < rates.size(); ++i) rates[i] = 1 / kHalfLives[i % kScales];
  return rates;
}();

}  // namespace

void ItemActivity::add(double when, float new_clicks, float showings) {
  const auto gap = static_cast<float>(std::fabs(when - time));
  float left[kRates.size()], added[kRates.size()], next[kRates.size()] = {};
  std::ranges::copy(counts, next);
  for (size_t i = 0; i < kRates.size(); ++i) added[i] = i < kScales ? new_clicks : showings;
#pragma GCC unroll 1
  for (size_t i = 0; i < kRates.size(); ++i) left[i] = halved(gap * kRates[i]);
  const bool is_late = when < time && counts[kScales - 1] + counts[kCounts - 1] > 0;
#pragma GCC unroll 1
  for (size_t i = 0; i < kRates.size(); ++i) {
    const float sum = is_late ? next[i] + added[i] * left[i] : next[i] * left[i] + added[i];
    next[i] = sum < kNegligible ? 0 : sum;
  }
  std::copy_n(next, kCounts, counts.begin());
  if (!is_late) time = when;
}

float ItemActivity::count(size_t index, double now) const {
  return counts[index] * halved(static_cast<float>(std::max(now - time, 0.0)) * kRates[index]);
}

float ItemActivity::most_read(double now) const {
  float total = 0;
  for (size_t i = 2; i < kScales; ++i) total += kMostReadWeights[i] * count(i, now);
  return total;
}

void ItemActivity::transfer(Archive& archive) {
  archive(time, counts, clicks, expected, prior);
  archive.require(is_time(time) && std::ranges::all_of(counts, is_count) && is_count(clicks) && is_count(expected) &&
                      moderate(prior),
                  "an item's counts are wrong");
}

// Items that nobody has met take no room.
void Activity::transfer(Archive& archive, size_t extent) {
  std::vector<Slot> met;
  for (Slot slot = 0; slot < items_.size(); ++slot)
    if (!items_[slot].is_blank()) met.push_back(slot);
  archive.slots(met, extent);
  resize(extent);
  for (const Slot slot : met) archive(items_[slot]);
}

}  // namespace pyrec
