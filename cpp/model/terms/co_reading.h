// What the readers of the user's latest articles read with them and after them: the logs of the sums in
// model/co_reading.h, and of the item's shares of what was read straight after the last article.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct CoReadingTerm {
  static constexpr const char* kName = "co_reading";
  static constexpr size_t kFeatures = 12;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    if (!score.moment.model.settings.use_co_reading) return;
    const CoReading& co_reading = score.moment.co_reading();
    const Neighbours& neighbours = score.moment.model.crowd.neighbours();
    for (size_t i = 0; i < slots.size(); ++i) {
      const CoReading::Sums* sums = co_reading.find(slots[i]);
      if (!sums) continue;
      for (size_t lane = 0; lane < 4; ++lane) out[lane][i] = sums->last[lane], out[4 + lane][i] = sums->quick[lane];
      out[8][i] = sums->slow[Neighbours::kWith], out[9][i] = sums->slow[Neighbours::kAfter];
      if (sums->last[Neighbours::kNext] == 0) continue;
      const Four shares = sums->last / neighbours.scale(slots[i]) / co_reading.last_totals();
      out[10][i] = shares[Neighbours::kNext], out[11][i] = shares[Neighbours::kNextNow];
    }
    kernels().faded_logs(out[0], nullptr, kFeatures * out.stride, 300, 0);
  }
};

}  // namespace pyrec
