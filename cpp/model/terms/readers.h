// Who reads an item: whether visits begin with it, and whether its readers are as regular as this user.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct ReadersTerm {
  static constexpr const char* kName = "trend";
  static constexpr size_t kFeatures = 5;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    const Moment& moment = score.moment;
    if (!moment.model.settings.use_trend) return;
    const float own = log_one_plus(moment.user.reading.n_clicks);
    for (size_t i = 0; i < slots.size(); ++i) {
      const Readership item = moment.model.crowd.readership(slots[i]);
      if (item.n == 0) continue;
      const float trust = item.n / (item.n + 3);
      out[0][i] = 4 * trust * item.entry_share;
      out[1][i] = trust * item.experience;
      out[2][i] = trust * std::fabs(item.experience - own);
      out[3][i] = log_one_plus(86400 / (60 + Ageing::age(item.first_click, moment.present)));
      out[4][i] = trust;
    }
  }
};

}  // namespace pyrec
