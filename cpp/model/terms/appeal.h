// How much everyone likes an item beyond what their tastes explain: its clicks in slates against those expected. It is
// the mean of a gamma posterior, so being shown often earns an item nothing.
//
//   appeal(i) = log((trust * exp(prior) + clicks) / (trust + expected clicks))
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct Appeal : Term {
  static constexpr const char* kName = "appeal";
  static constexpr float kMost = 8;  // logits

  static float of(const ItemActivity& item, float trust) {
    return std::clamp(std::log(numerator(item, trust) / (trust + item.expected)), -kMost, kMost);
  }

  // The derivative by log(trust).
  static float slope(const ItemActivity& item, float trust) {
    return item.expected / (trust + item.expected) - item.clicks / numerator(item, trust);
  }

  static void note_showing(ItemActivity& item, float clicks, float expected) {
    item.clicks += clicks;
    item.expected += expected;
    const float evidence = std::max(item.clicks, item.expected);
    if (evidence <= kMostEvidence) return;
    item.clicks *= kMostEvidence / evidence;
    item.expected *= kMostEvidence / evidence;
  }

  // For a new item: what the items that are clearly like it have earned.
  static float prior_from_neighbours(const Space& space, Slot slot) {
    int16_t query[kMaxDimension];
    space.codes.as_query(slot, query);
    float sum = 0, total = kNoNeighbour;
    for (const Slot other : space.graph.links(slot).first<Graph::kChosen>()) {
      if (other == slot || !space.codes.live(other)) continue;
      const float likeness =
          std::max(space.codes.cosine(query, other) - std::min(kChanceSpreads * space.spread, 0.5f), 0.0f);
      sum += likeness * likeness * space.codes.appeal(other);
      total += likeness * likeness;
    }
    return kInherited * sum / total;
  }

 private:
  static constexpr float kMostEvidence = 400;  // clicks: known to 5%, and older ones fade so that an appeal can change
  static constexpr float kChanceSpreads = 2;   // of likeness, which any item's neighbours have
  static constexpr float kNoNeighbour = 0.1f;  // the weight of an appeal of 0, in squared cosines
  static constexpr float kInherited = 0.7f;    // a share: much of an article's appeal is its own

  static float numerator(const ItemActivity& item, float trust) {
    return (item.prior == 0 ? trust : trust * odds(item.prior)) + item.clicks;
  }
};

}  // namespace pyrec
