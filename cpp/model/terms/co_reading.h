// What the readers of this user's last articles read next, and what they read around them.
//
//   next(i) = the share of i among the clicks straight after the user's last article, in the last hours
//   near(i) = its share within four clicks of each of their last articles, in the last days
//
// Each feature is log(1 + 200 x). The x are those two, near(i) without the last article, and the shares of i's own
// clicks that the two account for, which tell of a niche story.
#pragma once

#include "model/crowd/followers.h"

namespace pyrec {

class CoReading : public Term {
 public:
  static constexpr const char* kName = "co_reading";
  static constexpr size_t kFeatures = 5;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const;
  void offer(const Moment& moment, std::vector<Slot>& slots) const;
  void learn_click(const Moment& moment, Slot slot, float weight);
  void remove_item(Slot slot) { next_.remove(slot), near_.remove(slot); }
  void transfer(Archive& archive, size_t extent) { next_.transfer(archive, extent), near_.transfer(archive, extent); }

 private:
  void write_some(const Moment& moment, std::span<const Slot> slots, Columns out) const;

  // Seconds. The links under an article change within hours, and which stories go together only slowly.
  static constexpr float kNextHalfLife = 3600, kNearHalfLife = 4 * 86400;

  Followers next_{kNextHalfLife}, near_{kNearHalfLife};
};

}  // namespace pyrec
