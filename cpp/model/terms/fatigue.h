// What having ignored or clicked an item lately does to its odds.
//
//   fatigue(i) = log factor(situation of i)
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct Fatigue : Term {
  static constexpr const char* kName = "fatigue";

  float value(const Context& context, const Encounter& met) const {
    return context.effects.log_factor(situation_of(met.record, context.user.profile));
  }

  static size_t situation_of(const ItemRecord& record, const Profile& profile) {
    return situation::of(record, profile.step, profile.session_start);
  }

  static void note_showing(ItemRecord& record, uint32_t step) {
    if (record.showings < ItemRecord::kMaxShowings) ++record.showings;
    if (!record.clicked_this_session) record.step = step & ItemRecord::kStepMask;
  }

  static void note_click(ItemRecord& record, uint32_t step) {
    record.ever_clicked = record.clicked_this_session = true;
    record.step = step & ItemRecord::kStepMask;
  }

  static void end_session(ItemRecord& record) { record.showings = record.clicked_this_session = false; }
};

}  // namespace pyrec
