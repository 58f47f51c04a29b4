// What the user has done with the item: how much and how lately they were shown it, and whether and how lately they
// clicked it.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct MemoryTerm {
  static constexpr const char* kName = "memory";
  static constexpr size_t kFeatures = 7;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    const User& user = score.moment.user;
    for (size_t i = 0; score.moment.model.settings.use_memory && i < slots.size(); ++i) {
      const ItemRecord* record = user.profile.memory.find(slots[i]);
      if (!record) continue;
      out[0][i] = log_one_plus(2 * record->exposure);
      out[1][i] = record->exposure > 0 ? 4 / (2 + static_cast<float>(record->age(user.profile.step))) : 0;
      out[5][i] = log_one_plus(static_cast<float>(record->showings));
      out[6][i] = record->exposure > 0 && record->age(user.profile.step) <= 1;
      out[2][i] = record->ever_clicked;
      for (float lately = 1; const Reading::Click& click : user.reading.clicks) {
        if (click.slot == slots[i]) out[3][i] += lately, out[4][i] += lately == 1;
        lately *= 0.8f;
      }
    }
  }
};

}  // namespace pyrec
