// How a user's tastes begin and move. For the items of a slate that belong to a taste:
//
//   query <- unit(query + sum of novelty * (push * (clicked - chance) + pull * clicked) * x / mass)
#pragma once

#include "model/feedback.h"
#include "model/settings.h"
#include "model/user/user.h"

namespace pyrec {

constexpr float kMaxBias = 8;  // logits: a taste that is left behind can still come back

class TasteLearner {
 public:
  TasteLearner(const Space& space, const Settings& settings, Preferences& preferences)
      : codes_(space.codes), settings_(settings), preferences_(preferences), spread_(space.spread) {}

  void begin(std::span<const Slot> history);
  // Adds another set of tastes, in proportion to its evidence. Alike ones become one.
  void absorb(const Preferences& other);
  // A weight counts up to this much for one user, whose taste a single click must not erase.
  static float strength(float click_weight) { return std::min(click_weight, 4.0f); }
  // The taste that a clicked item belongs to. An item far from them all starts one, in place of the least if need be,
  // and sets its bit in `replaced`.
  size_t taste_for_click(Slot slot, size_t best, uint32_t& replaced);
  void learn_slate(std::span<const Impression> shown, float click_weight, uint32_t replaced);
  void learn_bare_click(Slot slot, float click_weight, size_t best);

  // The item's step on its taste.
  static float weight(const Settings& settings, const Impression& item) {
    return item.novelty * (settings.push * (item.clicked - item.chance) + settings.pull * item.clicked);
  }

 private:
  int16_t* query(size_t taste) { return &preferences_.queries[taste * codes_.width()]; }
  float split_cosine() const;
  size_t least_taste() const;

  const Codes& codes_;
  const Settings& settings_;
  Preferences& preferences_;
  float spread_;
};

}  // namespace pyrec
