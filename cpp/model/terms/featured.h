// Where someone else chooses the slates, what they feature is news in itself: most clicks go to it. The rest of the
// score is a click rate, which ranks the items within a slate but would fill a feed with those that nobody is shown.
// So the few that are likeliest to be clicked at all get a lead, and the click rate still orders both groups.
//
//   reach(i)    = the timely features, under weights of their own that predict clicks out of the whole catalogue
//   lead(i)     = reach(i) + 0.3 * (the timely terms + appeal)
//   featured(i) = 6 / (1 + exp(-(lead(i) - the tenth highest lead) / 0.2))
//
// It is off while the slates are pyrec's own, since a feed would then only amplify its own choices.
#pragma once

#include <numbers>

#include "base/fast_math.h"
#include "model/terms/term.h"

namespace pyrec {

struct Featured {
  static constexpr const char* kName = "featured";
  static constexpr size_t kItems = 10;  // about a front page

  static float lead(float reach, float click_rate) { return reach + TUNE(beta, kClickRateShare) * click_rate; }
  static float value(float lead, float bar) {
    const float distance = (lead - bar - TUNE(tau, 0)) / TUNE(wid, kWidth),
                far = halved(std::fabs(distance) * std::numbers::log2e_v<float>);
    return TUNE(K, kLead) * (distance > 0 ? 1 : far) / (1 + far);
  }

 private:
  static constexpr float kLead = 6;      // logits: more than a taste makes up for
  static constexpr float kWidth = 0.2f;  // logits of lead, over which it comes in
  static constexpr float kClickRateShare =
      0.3f;  // featuring an item that is seldom clicked when shown is a double loss
};

}  // namespace pyrec
