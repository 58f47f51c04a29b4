#include "model/crowd/activity.h"

#include <algorithm>
#include <cstring>

#include "base/fast_math.h"

namespace pyrec {
namespace {

static_assert(sizeof(ItemActivity) == 64 && ItemActivity::kCounts == 11);
constexpr size_t kScales = ItemActivity::kScales, kCounts = ItemActivity::kCounts;
constexpr float kNegligible = 1e-6f;                      // clicks: less is dropped
constexpr Four kMostReadWeights{1, 1e-2f, 1e-4f, 1e-6f};  // from the half-life of an hour on

// For each count.
constexpr auto kRates = [] {
  std::array<float, kCounts> rates;
  for (size_t i = 0; i < rates.size(); ++i) rates[i] = 1 / kHalfLives[i % kScales];
  return rates;
}();

}  // namespace

void ItemActivity::add(Instant now, float new_clicks, float showings) {
  const double when = now.time;
  time = now.believed(time);
  const auto gap = static_cast<float>(std::fabs(when - time));
  const bool is_late = when < time && counts[kScales - 1] + counts[kCounts - 1] > 0;
  const Four quick = halved<Four, FourInts>(gap * Four{kRates[0], kRates[1], kRates[2], kRates[3]});
  const Four slow = halved<Four, FourInts>(gap * Four{kRates[4], kRates[5], 0, 0});
  const auto step = [&](Four old, Four left, Four added) {
    const Four sum = is_late ? old + added * left : old * left + added;
    return sum < kNegligible ? Four{} : sum;
  };
  for (const auto& [first, added] : {std::pair{size_t{0}, new_clicks}, {kScales, showings}}) {
    Four four;
    std::memcpy(&four, &counts[first], sizeof four);
    four = step(four, quick, Four{} + added);
    std::memcpy(&counts[first], &four, sizeof four);
  }
  const Four rest = step(Four{counts[4], counts[5], counts[10], 0}, Four{slow[0], slow[1], slow[0], 0},
                         Four{new_clicks, new_clicks, showings, 0});
  counts[4] = rest[0], counts[5] = rest[1], counts[10] = rest[2];
  if (!is_late) time = when;
}

float ItemActivity::count(size_t index, Instant now) const {
  return counts[index] * halved(now.since(time) * kRates[index]);
}

float ItemActivity::most_read(Instant now) const {
  const float age = now.since(time);
  const Four left = halved<Four, FourInts>(age * Four{kRates[2], kRates[3], kRates[4], kRates[5]});
  const Four parts = kMostReadWeights * left * Four{counts[2], counts[3], counts[4], counts[5]};
  return (parts[0] + parts[1]) + (parts[2] + parts[3]);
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
