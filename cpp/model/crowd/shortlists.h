// The items that are worth a look for everyone, since no taste leads to them.
#pragma once

#include "index/labels.h"
#include "model/crowd/activity.h"

namespace pyrec {

class Shortlists {
 public:
  static constexpr size_t kBest = 128, kNewest = 256;
  static constexpr size_t kSurelyHot = 128;  // the most read items are sure to be among the hot ones, up to this many

  // Clicked or featured lately, or much.
  std::span<const Slot> hot() const { return hot_; }
  // As of the last refresh: the best for a user of whom nothing is known, best first, and then the most read.
  std::span<const Slot> best() const { return best_; }
  // These two have the latest last.
  std::span<const Slot> newest() const { return newest_; }
  std::span<const Slot> just_clicked() const { return just_clicked_; }
  // Whether a refresh must thin out the hot items before any more come.
  bool is_full() const { return hot_.size() >= 2 * kHot; }

  void note_hot(Slot slot);
  void note_click(Slot slot);
  // An archive that is added late hides no news. An item with no time, or with one in the future, is of the present.
  void note_new(Slot slot, const Labels& labels, double present);
  void remove(Slot slot);
  void forget_clicks() { hot_ = best_ = just_clicked_ = {}; }
  // `scores` are those of the hot items and then of others. Only those of at least `least` may be among the best.
  void refresh(std::span<const Slot> slots, const float* scores, float least, const Activity& activity, Instant now);

  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kHot = 640, kJustClicked = 16;

  std::vector<Slot> hot_, best_, newest_, just_clicked_;
};

}  // namespace pyrec
