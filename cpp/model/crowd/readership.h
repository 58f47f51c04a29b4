// When an item has been read, and by what kind of reader.
#pragma once

#include "model/crowd/ageing.h"

namespace pyrec {

struct Readership {
  // Means are of the latest clicks, and 0 before any.
  void add(uint32_t now, bool begins_visit, float reader_experience, float reader_habit) {
    if (first_click == Ageing::kUndated || first_click > now) first_click = now;
    last_click = now;
    n = std::min(n + 1, KNOB("RMEM", 50));
    entry_share += (begins_visit - entry_share) / n;
    experience += (reader_experience - experience) / n;
    habit += (reader_habit - habit) / n;
  }

  void transfer(Archive& archive) {
    archive(first_click, last_click, n, entry_share, experience, habit);
  }

  uint32_t first_click = Ageing::kUndated, last_click = Ageing::kUndated;  // as births
  float n = 0;
  float entry_share = 0;  // of clicks that began a visit
  float experience = 0;   // the log of the readers' clicks
  float habit = 0;
};

}  // namespace pyrec
