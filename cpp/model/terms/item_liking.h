// A user's liking for one item, which its text does not show: the mean of a gamma posterior. It lasts across sessions.
//
//   memory(i) = log((trust + clicks) / (trust + expected clicks))
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct ItemLiking : Term {
  static constexpr const char* kName = "memory";

  float value(const Context& context, const Encounter& met) const { return std::log(scale(1, context.settings, met)); }

  static float scale(float odds, const Settings& settings, const Encounter& met) {
    return odds * (settings.item_trust + static_cast<float>(met.record.clicks)) / (settings.item_trust + met.expected);
  }

  // The share of a surprise, or of a change in the other terms, that the record does not absorb.
  static float novelty(const Settings& settings, const Encounter& met) {
    return settings.item_trust / (settings.item_trust + met.expected);
  }

  static void note_showing(ItemRecord& record, float exposure) {
    record.exposure = std::min(record.exposure + exposure, 1e6f);
  }

  static void note_click(ItemRecord& record) {
    if (record.clicks == ItemRecord::kMaxClicks) {
      record.clicks /= 2;
      record.exposure /= 2;
    }
    ++record.clicks;
  }
};

}  // namespace pyrec
