// What the readers of this user's last articles read next, and just before.
//
//   next(a, i)    = faded clicks on i soon after a / (those on anything + 3)
//   co_reading(i) = w log(1 + 30 sum over the last 4 clicks of 0.7^rank next(click, i)) + v (the same without the last)
#pragma once

#include "model/terms/term.h"

namespace pyrec {

class CoReading : public Term {
 public:
  static constexpr const char* kName = "co_reading";
  static constexpr size_t kFeatures = 2;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const;
  void offer(const Moment& moment, std::vector<Slot>& slots) const;
  void learn_click(const Moment& moment, Slot slot, float weight);
  void remove_item(Slot slot);
  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kFollowers = 32;  // items kept for each: 16 lose half a point of the hit rate
  static constexpr size_t kRows = 16384;    // items that have a row at once: weeks of a news site's articles

  struct Row {
    Row() { followers.fill(kNoSlot); }
    void transfer(Archive& archive) { archive(owner, total, time, version, followers, counts); }

    Slot owner = kNoSlot;
    float total = 0;
    double time = 0;       // the counts are as of then
    uint64_t version = 0;  // of the catalogue, when the followers were last known to be live
    std::array<Slot, kFollowers> followers;
    std::array<float, kFollowers> counts{};
  };

  // Calls action(rank of the user's click, follower, its share).
  template <class Action>
  void each_follower(const Moment& moment, Action action) const;
  void add(const Moment& moment, Slot first, Slot next, float amount);

  Array<Row> rows_;  // an item's is at slot % kRows
};

}  // namespace pyrec
