// Clicks, and the clicks that were to be expected. Their ratio is a lift.
#pragma once

#include "io/archive.h"

namespace pyrec {

struct Counts {
  // Past `most` of either, the older ones fade, so that the lift can change.
  void add(float more_clicks, float more_expected, float most) {
    clicks += more_clicks, expected += more_expected;
    if (const float evidence = std::max(clicks, expected); evidence > most)
      clicks *= most / evidence, expected *= most / evidence;
  }

  void transfer(Archive& archive) {
    archive(clicks, expected);
    archive.require(is_count(clicks) && is_count(expected), "a count is wrong");
  }

  float clicks = 0, expected = 0;
};

}  // namespace pyrec
