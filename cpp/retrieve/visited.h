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
    hash_ = {static_cast<uint32_t>(mix(salt)) | 1, static_cast<uint32_t>(mix(salt) >> 32),
             std::bit_ceil(static_cast<uint32_t>(kBitsPerCandidate * std::max<size_t>(capacity, 256))) - 1};
    words_.emplace(hash_.mask / 32 + 1);
    std::ranges::fill(*words_, 0);
  }

  // The items that can be added before mistakes grow common.
  size_t room() const { return hash_.mask / 16; }

  // Adds items, each with its taste.
  template <class TasteOf>
  void add(std::span<const Slot> slots, TasteOf taste_of) {
    uint32_t* words = words_->data();
    const Hash hash = hash_;
    for (size_t i = 0; i < slots.size(); ++i) {
      const uint32_t place = hash(slots[i]);
      words[place / 32] |= 1u << (place + taste_of(i)) % 32;
    }
  }

  // Adds items for one taste, and writes those that are new to it. Returns how many.
  size_t add_new(std::span<const Slot> slots, uint32_t taste, Slot* fresh) {
    uint32_t* words = words_->data();
    const Hash hash = hash_;
    size_t n = 0;
    for (const Slot slot : slots) {
      const uint32_t place = hash(slot), shift = (place + taste) % 32, before = words[place / 32];
      words[place / 32] = before | 1u << shift;
      fresh[n] = slot;
      n += ~before >> shift & 1;
    }
    return n;
  }

  // A bit for each taste that may have looked at the item.
  uint32_t tastes(Slot slot) const {
    return std::rotr((*words_)[hash_(slot) / 32], static_cast<int>(hash_(slot) % 32));
  }

 private:
  static constexpr size_t kBitsPerCandidate = 128;
  // In a catalogue of up to 32,768 items, one taste's never collide.
  struct Hash {
    uint32_t operator()(Slot slot) const { return (slot * factor + (slot >> 15) * stride) & mask; }
    uint32_t factor, stride, mask;
  } hash_;
  std::optional<Scratch<uint32_t, 4096>> words_;
};

}  // namespace pyrec
