// Where someone else chooses the slates, what they feature is news in itself: most clicks go to it. The rest of the
// score is a click rate, which ranks the items within a slate but would fill a feed with those that nobody is shown.
// So the few that the user is likeliest to click at all get a lead, and the click rate still orders both groups.
//
//   reach(i)    = the timely features, under weights of their own that predict clicks out of the whole catalogue
//   claim(i)    = reach(i) + 0.8 * (the rest of the score)
//   featured(i) = 6 for the ten of the crowd's candidates with the highest claims
//
// It is off while the slates are pyrec's own, since a feed would then only amplify its own choices.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct Featured {
  static constexpr const char* kName = "featured";
  static constexpr size_t kItems = 10;  // about a front page

  static float claim(float reach, float rest) { return reach + kClickRateShare * rest; }

  static constexpr float kLead = 6;  // logits: more than a taste makes up for

 private:
  static constexpr float kClickRateShare =
      0.8f;  // featuring an item that is seldom clicked when shown is a double loss
};

}  // namespace pyrec
