// When an item was first read, and by what kind of reader it is read.
#pragma once

#include "model/crowd/ageing.h"

namespace pyrec {

struct Readership {
  void add(uint32_t now, bool begins_visit, float reader_experience) {
    constexpr float kClicksRemembered = 50;
    if (first_click == Ageing::kUndated || first_click > now) first_click = now;
    n = std::min(n + 1, kClicksRemembered);
    entry_share += (begins_visit - entry_share) / n;
    experience += (reader_experience - experience) / n;
  }

  void transfer(Archive& archive) {
    archive(first_click, n, entry_share, experience);
    archive.require(is_count(n) && moderate(entry_share) && moderate(experience), "an item's readership is wrong");
  }

  uint32_t first_click = Ageing::kUndated;  // as a birth
  float n = 0;                              // the latest clicks, of which the rest are means
  float entry_share = 0;                    // of clicks that began a visit
  float experience = 0;                     // the log of the readers' clicks
};

}  // namespace pyrec
