// A set of slots for the length of one call.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "base/basics.h"
#include "base/scratch.h"

namespace pyrec {

class SlotSet {
 public:
  explicit SlotSet(size_t most) : cells_(std::bit_ceil(kCellsForASlot * most + 1)) {
    std::ranges::fill(cells_, kNoSlot);
  }
  explicit SlotSet(std::span<const Slot> slots) : SlotSet(slots.size()) {
    for (const Slot slot : slots) add(slot);
  }

  // Returns whether the slot is new.
  bool add(Slot slot) { return std::exchange(cells_[cell_of(slot)], slot) != slot; }
  bool contains(Slot slot) const { return cells_[cell_of(slot)] == slot; }

 private:
  static constexpr size_t kCellsForASlot = 4;  // so that a probe seldom takes a second step

  size_t cell_of(Slot slot) const {
    size_t cell = below(slot * 0x9e3779b1u, cells_.size());
    while ((cells_[cell] != kNoSlot) & (cells_[cell] != slot)) cell = (cell + 1) & (cells_.size() - 1);
    return cell;
  }

  Scratch<Slot, 2048> cells_;
};

// Keeps the first of each slot.
template <class Slots>
void drop_repeats(Slots& slots) {
  SlotSet seen(slots.size());
  size_t n = 0;
  for (const Slot slot : slots) {
    slots[n] = slot;
    n += seen.add(slot);
  }
  slots.resize(n);
}

}  // namespace pyrec
