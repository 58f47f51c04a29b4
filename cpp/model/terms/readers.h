#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct ReadersTerm {
  static constexpr const char* kName = "readers";
  static constexpr size_t kFeatures = 7;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    const Moment& moment = score.moment;
    const int m = KNOB("RM", 110);
    const float own = log_one_plus(moment.user.reading.n_clicks);
    for (size_t i = 0; i < slots.size(); ++i) {
      const Readership item = moment.model.crowd.readership(slots[i]);
      if (item.n == 0) continue;
      const float trust = item.n / (item.n + 3);
      if (m & 1) out[0][i] = log_one_plus(3600 / (5 + Ageing::age(item.last_click, moment.present)));
      if (m & 2) out[1][i] = 4 * trust * item.entry_share;
      if (m & 4) out[2][i] = trust * item.experience;
      if (m & 8) out[3][i] = trust * std::fabs(item.experience - own);
      if (m & 16) out[4][i] = trust * item.habit;
      if (m & 32) out[5][i] = log_one_plus(86400 / (60 + Ageing::age(item.first_click, moment.present)));
      if (m & 64) out[6][i] = trust;
    }
  }
};

}  // namespace pyrec
