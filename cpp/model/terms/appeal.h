// The item's appeal, and how sure that is. See model/crowd/appeal.h.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct AppealTerm {
  static constexpr const char* kName = "appeal";
  static constexpr size_t kFeatures = 2;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    for (size_t i = 0; score.moment.model.settings.use_appeal && i < slots.size(); ++i) {
      const Standing item = score.codes().standing(slots[i]);
      out[0][i] = std::max(item.appeal, -8.0f), out[1][i] = 4 * item.doubt;
    }
  }
};

}  // namespace pyrec
