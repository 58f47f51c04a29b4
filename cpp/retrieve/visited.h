// The items that one call has looked at for each taste.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "base/basics.h"
#include "base/scratch.h"

namespace pyrec {

// A bit for each hash. A few new items are mistaken for old ones, and the salt decides which: one in a hundred in a
// usual step, and six by the time that the room is used up.
class Visited {
 public:
  // Makes room for a pool of this size and its neighbours.
  void reset(size_t capacity, uint64_t salt) {
    mask_ = std::bit_ceil(kBitsPerCandidate * std::max<size_t>(capacity, 256)) - 1;
    factor_ = mix(salt) | 1;
    stride_ = mix(factor_);
    words_.emplace(mask_ / 32 + 1);
    std::ranges::fill(*words_, 0);
  }

  // The items that can be added before mistakes grow common.
  size_t room() const { return mask_ / 16; }

  // Returns whether the item is new to this taste.
  bool add(Slot slot, size_t taste) {
    const uint32_t place = hash(slot), bit = 1u << (place + taste) % 32, before = (*words_)[place / 32];
    (*words_)[place / 32] = before | bit;
    return !(before & bit);
  }

  // A bit for each taste that may have looked at the item.
  uint32_t tastes(Slot slot) const { return std::rotr((*words_)[hash(slot) / 32], static_cast<int>(hash(slot) % 32)); }

 private:
  static constexpr size_t kBitsPerCandidate = 128;
  // In a catalogue of up to 32,768 items, one taste's never collide.
  uint32_t hash(Slot slot) const { return static_cast<uint32_t>((slot * factor_ + (slot >> 15) * stride_) & mask_); }

  uint64_t mask_, factor_, stride_;  // wider than the words, so that the compiler knows that `add` leaves them alone
  std::optional<Scratch<uint32_t, 4096>> words_;
};

}  // namespace pyrec
