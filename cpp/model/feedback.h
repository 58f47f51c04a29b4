// What a user did at one step.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/basics.h"

namespace pyrec {

constexpr float kMaxClickWeight = 100;

struct Feedback {
  bool any_click() const { return !clicks.empty(); }
  bool was_clicked(size_t position) const { return std::ranges::binary_search(clicks, position); }
  // No weight makes one user count for more than one.
  float shared_weight() const { return std::min(weight, 1.0f); }
  Slot last_click() const { return any_click() ? slate[clicks.back()] : kNoSlot; }

  std::span<const Slot> slate;
  std::span<const uint32_t> clicks;  // positions in the slate, ascending
  bool bare = false;                 // a click whose alternatives are unknown; the slate holds just that item
  float weight = 1;                  // the strength of each click
};

// What an event adds to an item's counts, which all users share.
struct Counted {
  Slot slot;
  float clicks, showings;
};

// An event without its user, for the other shards of a service.
struct CountedEvent {
  std::vector<Counted> items;
  std::optional<double> now;
};

// One shown item as the user's own model saw it.
struct Impression {
  Slot slot;
  uint8_t taste;
  bool clicked;
  float utility;   // of that taste, in logits
  float position;  // the factor on its odds for where it was shown
  float chance;    // of a click, as predicted
  float share;     // of the slate's clicks: what happened if there was one, or else a part of what was predicted
  float novelty;   // the share of a surprise that the item's record does not absorb
  float exposure;  // times the item's odds, the clicks that were to be expected
  // What the showing counts for in all that users share. It falls with each one, and is 0 once they have clicked the
  // item, so that one user counts about once.
  float voice;
};

}  // namespace pyrec
