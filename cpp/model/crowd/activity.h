// What all users have done with each item: clicks and showings that fade, and the evidence on its appeal.
#pragma once

#include <algorithm>
#include <array>

#include "base/pages.h"
#include "io/archive.h"
#include "model/crowd/clock.h"

namespace pyrec {

// Seconds: from a story that is breaking to one that is a classic. Showings have all but the last.
constexpr std::array<float, 6> kHalfLives{120, 720, 3600, 6 * 3600, 2 * 86400, 60 * 86400};

constexpr size_t kHourOfShowings = kHalfLives.size() + 2;  // among the counts

// One cache line.
struct ItemActivity {
  static constexpr size_t kScales = kHalfLives.size(), kCounts = 2 * kScales - 1;

  // An event before `time` adds what is left of it by then.
  void add(Instant when, float clicks, float showings);
  // Clicks in the last hour or so. Older ones count a little, so that a quiet site has an order too.
  float most_read(Instant now) const;
  float count(size_t index, Instant now) const;
  bool is_blank() const {
    return counts[kScales - 1] == 0 && counts[kCounts - 1] == 0 && clicks + expected == 0 && prior == 0;
  }
  void transfer(Archive& archive);

  double time = 0;  // the counts are as of then
  // Clicks at each half-life, and then showings: in the clicks that an ordinary item would have had from them.
  std::array<float, kCounts> counts{};
  float clicks = 0, expected = 0;  // in slates; the second as if the item had no appeal
  float prior = 0;                 // its appeal before those, in logits
};

class Activity {
 public:
  ItemActivity& operator[](Slot slot) { return items_[slot]; }
  const ItemActivity& operator[](Slot slot) const { return items_[slot]; }
  void fetch(Slot slot) const { prefetch(&items_[slot]); }
  void resize(size_t extent) { items_.resize(extent); }
  void transfer(Archive& archive, size_t extent);

 private:
  Array<ItemActivity> items_;
};

}  // namespace pyrec
