// How an update moved a user's tastes, so that a search can follow without scoring everything again.
#pragma once

#include <algorithm>
#include <array>

#include "base/basics.h"

namespace pyrec {

class TasteChange {
 public:
  struct Shift {
    float bias = 0, length = 0;
    bool replaced = false;  // the taste is a new one
  };

  std::array<Shift, kMaxTastes> shifts;
  float level = 0;
  size_t clicked_taste = 0;

  bool has_new_taste() const { return std::ranges::any_of(shifts, &Shift::replaced); }
  bool moved(size_t taste) const { return shifts[taste].length != 0 || shifts[taste].bias != 0; }
  int16_t* difference(size_t taste, size_t width) { return differences_ + taste * width; }
  const int16_t* difference(size_t taste, size_t width) const { return differences_ + taste * width; }

 private:
  alignas(64) int16_t differences_[kMaxTastes * kMaxDimension];
};

}  // namespace pyrec
