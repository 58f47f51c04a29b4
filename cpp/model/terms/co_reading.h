// What the readers of this user's last articles read next, and what they read around them.
//
//   next(i)       = the share of i among the clicks straight after the user's last article, in the last hours
//   near(i)       = its share within three clicks of each of their last articles, in the last days; older ones count
//   less co_reading(i) = u log(1 + 100 next(i)) + v log(1 + 100 near(i)) + w (the same without the last article)
#pragma once

#include "model/terms/followers.h"

namespace pyrec {

class CoReading : public Term {
 public:
  static constexpr const char* kName = "co_reading";
  static constexpr size_t kFeatures = 3;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const;
  void offer(const Moment& moment, std::vector<Slot>& slots) const;
  void learn_click(const Moment& moment, Slot slot, float weight);
  void remove_item(Slot slot) { next_.remove(slot), near_.remove(slot); }
  void transfer(Archive& archive, size_t extent) { next_.transfer(archive, extent), near_.transfer(archive, extent); }

 private:
  // Seconds. The links under an article change within hours, and which stories go together only slowly.
  static constexpr float kNextHalfLife = 3600, kNearHalfLife = 4 * 86400;

  Followers next_{TUNE(nh, kNextHalfLife)}, near_{TUNE(sh, kNearHalfLife)};
};

}  // namespace pyrec
