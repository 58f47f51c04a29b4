// What all users have taught the click model, as of the last refresh. It never changes, so it is read without a lock.
//
//   odds of a click on i at place p = attention(p) * exp(level + the user's own level + score(i))
#pragma once

#include "model/crowd/ageing.h"
#include "model/crowd/attention.h"
#include "model/crowd/fatigue.h"
#include "model/feedback.h"

namespace pyrec {

struct Estimates {
  float attention_at(Surface surface, size_t place) const {
    return attention[static_cast<size_t>(surface)][Attention::bin_of(place)];
  }

  void transfer(Archive& archive);

  float taste_weight = 1, appeal_weight = 1, tag_weight = 0;
  float usual_timeliness = 0;  // the logits that freshness and contexts add to a shown item, on average
  float click_rate = 0.5f;     // the share of slates that get a click
  float outside_share = 0;     // from 0 to 1: how much of what users meet is chosen by others
  float pace = 0;              // seconds: the usual time from an item's first click to a later one
  uint8_t has_slates = false;  // some item has been shown and not clicked
  uint8_t is_ranking = false;  // the ranker has been predicting better than the click model alone
  Fatigue::Logits fatigue;
  Ageing::Curve ageing;
  struct Age {
    float freshness;  // logits
    float boldness;   // logits of optimism, for a deviation of 1 in an item's appeal
    float lead;       // the optimism about an untried item of this age, beyond that about an old one
  };
  std::array<Age, Ageing::kSteps> ages;
  std::array<Attention::Curve, kSurfaces> attention;
};

}  // namespace pyrec
