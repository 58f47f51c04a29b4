// What a user has been reading lately, for the timely terms.
#pragma once

#include <algorithm>
#include <array>

#include "base/pages.h"
#include "index/labels.h"

namespace pyrec {

struct Reading {
  static constexpr double kVisitGap = 1800;  // seconds without a click that end a visit, as in web analytics
  static constexpr double kNever = -1e18;
  static constexpr size_t kClicks = 6, kTags = 16;

  struct TagCount {
    TagKey key;
    float clicks;
    void transfer(Archive& archive) { archive(key, clicks); }
  };

  bool is_mid_visit(double time) const { return std::fabs(time - last_time) < kVisitGap; }
  // The end of the visit before the one that this time belongs to.
  double last_visit(double time) const { return is_mid_visit(time) ? visit_before : last_time; }

  // A late click takes its place by time, behind the latest ones.
  void note_click(Slot slot, const TagKeys& keys, float weight, double time);
  // A click whose time is unknown counts as the latest.
  void note_history(Slot slot, const TagKeys& keys) { note_click(slot, keys, 1, last_time); }
  // Brings back what is dated in a stretch that the clock has come back from.
  void follow_clock(double clock);
  void absorb(const Reading& other);
  void transfer(Archive& archive, size_t extent);

  std::array<Slot, kClicks> clicks{kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot};  // the latest first
  std::array<double, kClicks> click_times{kNever, kNever, kNever, kNever, kNever, kNever};
  double last_time = kNever, visit_before = kNever;
  Array<TagCount> tags;  // the most clicked
  float tagged_clicks = 0;

 private:
  void list_click(Slot slot, double time);
};

}  // namespace pyrec
