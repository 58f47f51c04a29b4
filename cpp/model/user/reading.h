// What a user has been reading lately.
#pragma once

#include <cmath>

#include "base/pages.h"
#include "index/labels.h"

namespace pyrec {

struct Reading {
  static constexpr double kVisitGap = 1800;  // seconds without a click that end a visit, as in web analytics
  static constexpr double kNever = -1e18;
  static constexpr size_t kClicks = 12, kTags = 16;

  struct Click {
    void transfer(Archive& archive) { archive(slot, time); }
    Slot slot;
    double time;
  };
  struct TagCount {
    void transfer(Archive& archive) { archive(key, clicks); }
    TagKey key;
    float clicks;
  };

  bool is_mid_visit(double time) const { return std::fabs(time - last_time) < kVisitGap; }
  // The end of the visit before the one that this time belongs to.
  double last_visit(double time) const { return is_mid_visit(time) ? visit_before : last_time; }

  // A late click takes its place by time, behind the latest ones.
  void note_click(Slot slot, const TagKeys& keys, float weight, double time);
  // A click whose time is unknown counts as the latest.
  void note_history(Slot slot, const TagKeys& keys) { note_click(slot, keys, 1, last_time); }
  // Of the item that was just clicked, each as a logarithm.
  void note_habits(float age, float popularity);
  // Brings back what is dated in a stretch that the clock has come back from.
  void follow_clock(double clock);
  void absorb(const Reading& other);
  void transfer(Archive& archive, size_t extent);

  Array<Click> clicks;  // the latest first
  double last_time = kNever, visit_before = kNever;
  Array<TagCount> tags;  // the most clicked
  float tagged_clicks = 0, n_clicks = 0;
  float usual_age = 0, usual_popularity = 0;

 private:
  void list_click(Slot slot, double time);
};

}  // namespace pyrec
