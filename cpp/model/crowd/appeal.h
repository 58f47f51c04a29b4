// How much everyone likes an item beyond what the rest of the score explains: its clicks in slates against those
// expected. It is the mean of a gamma posterior, so being shown often earns an item nothing.
//
//   appeal(i) = log((a * exp(prior) + clicks) / (a + expected clicks)),   with a deviation of 1 / sqrt(a + clicks)
#pragma once

#include "base/fast_math.h"
#include "index/catalogue.h"
#include "model/crowd/activity.h"
#include "model/crowd/coefficient.h"

namespace pyrec::appeal {

constexpr float kPriorClicks = 1.5f;  // a

inline Standing standing(const ItemActivity& item, uint32_t birth) {
  const float clicks = (item.prior == 0 ? kPriorClicks : kPriorClicks * odds(item.prior)) + item.clicks;
  return {std::clamp(log_of(clicks / (kPriorClicks + item.expected)), -8.0f, 8.0f),
          1 / std::sqrt(kPriorClicks + item.clicks) - 1 / std::sqrt(kPriorClicks), birth};
}

inline void count(ItemActivity& item, float clicks, float expected) {
  constexpr float kMostEvidence = 400;  // clicks: known to 5%, and older ones fade so that an appeal can change
  item.clicks += clicks;
  item.expected += expected;
  const float evidence = std::max(item.clicks, item.expected);
  if (evidence <= kMostEvidence) return;
  item.clicks *= kMostEvidence / evidence;
  item.expected *= kMostEvidence / evidence;
}

// What an event says about how much of its neighbours' appeal a new item should inherit.
inline void observe_prior(Coefficient& inheritance, const ItemActivity& item, float clicks, float expected) {
  const float inherited = kPriorClicks * odds(item.prior), evidence = inherited + item.clicks;
  const float feature = item.prior / inheritance.value() * inherited / evidence;
  const float chance = expected * evidence / (kPriorClicks + item.expected);
  inheritance.observe(feature * (clicks - chance), feature * feature * chance, chance);
}

// For a new item: what the items that are clearly like it have earned.
inline float prior_from_neighbours(const Space& space, Slot slot) {
  constexpr float kChanceSpreads = 2;   // of likeness, which any item's neighbours have
  constexpr float kNoNeighbour = 0.1f;  // the weight of an appeal of 0, in squared cosines
  int16_t query[kMaxDimension];
  space.codes.as_query(slot, query);
  float sum = 0, total = kNoNeighbour;
  for (const Slot other : space.graph.links(slot).first<Graph::kChosen>()) {
    if (other == slot || !space.codes.live(other)) continue;
    const float likeness =
        std::max(space.codes.cosine(query, other) - std::min(kChanceSpreads * space.spread, 0.5f), 0.0f);
    sum += likeness * likeness * space.codes.standing(other).appeal;
    total += likeness * likeness;
  }
  return sum / total;
}

}  // namespace pyrec::appeal
