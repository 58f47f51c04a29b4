// Moves items' counts when the clock changes its mind.
#pragma once

#include <vector>

#include "model/activity.h"
#include "model/clock.h"

namespace pyrec {

class Redating {
 public:
  // A click that counts at the clock, while its own time is in doubt.
  void note_doubted(Slot slot, float weight, double counted_at, double claimed) {
    if (doubted_.size() < kMostDoubted) doubted_.push_back({slot, weight, counted_at, claimed});
  }
  void dismiss_doubted() { doubted_.clear(); }
  // Comes before any change to an item's counts, so that a leap cannot fade them for good.
  void protect(const Clock& clock, const Activity& activity, Slot slot, double time) {
    if (clock.may_rewind() && clock.is_past_leap(time) && !clock.is_past_leap(activity[slot].time) &&
        !activity[slot].is_blank() && saved_.size() < kMostSaved)
      saved_.push_back({slot, activity[slot]});
  }

  // The doubted clicks move to their own times.
  void follow_leap(const Clock& clock, Activity& activity);
  // What the leap faded comes back, and what was counted after it counts at the clock.
  void follow_rewind(const Clock& clock, Activity& activity);

  void remove_item(Slot slot);
  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kMostDoubted = 256, kMostSaved = 4096;

  struct Doubted {
    Slot slot;
    float weight;
    double counted_at, claimed;
    void transfer(Archive& archive) { archive(slot, weight, counted_at, claimed); }
  };
  struct Saved {
    Slot slot;
    ItemActivity item;
    void transfer(Archive& archive) { archive(slot, item); }
  };

  std::vector<Doubted> doubted_;
  std::vector<Saved> saved_;  // as they were before the last leap
};

}  // namespace pyrec
