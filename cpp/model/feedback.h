// What a user did at one step.
#pragma once

#include <span>

#include "base/basics.h"

namespace pyrec {

struct Feedback {
  static constexpr size_t kNoClick = ~size_t{0};

  bool any_click() const { return clicked != kNoClick; }

  std::span<const Slot> slate;
  size_t clicked = kNoClick;  // a position in the slate
  bool bare = false;          // a click whose alternatives are unknown; the slate holds just that item
};

}  // namespace pyrec
