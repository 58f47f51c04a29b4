// What one user did with the items that they were shown, in bounded space.
#pragma once

#include <array>
#include <span>

#include "base/pages.h"
#include "io/archive.h"

namespace pyrec {

struct ItemRecord {
  static constexpr uint32_t kStepMask = (1u << 20) - 1, kMaxClicks = 63, kMaxShowings = 7;

  Slot slot = kNoSlot;
  float exposure = 0;      // times the item's odds, the clicks that were to be expected
  uint32_t step : 20 = 0;  // when it was clicked, if in this session, or else last shown
  uint32_t clicks : 6 = 0;
  uint32_t in_history : 1 = 0;
  uint32_t ever_clicked : 1 = 0;
  uint32_t clicked_this_session : 1 = 0;
  uint32_t showings : 3 = 0;  // in this session

  uint32_t age(uint32_t now) const { return (now - step) & kStepMask; }
  // Tastes move on, so having ignored an item counts for less with every slate since.
  float weight(uint32_t now) const {
    constexpr float kHalvingSlates = 20;
    return kHalvingSlates / (kHalvingSlates + static_cast<float>(clicks ? 0 : age(now)));
  }

  using Packed = std::array<uint32_t, 3>;
  Packed pack() const;
  static ItemRecord unpack(const Packed& words);
};

class ItemMemory {
 public:
  static constexpr size_t kMaxRecords = 4096;

  // Rules out most items without a cache miss, until there are many hundreds of records.
  bool may_hold(Slot slot) const { return filter_[filter_bit(slot) / 64] >> filter_bit(slot) % 64 & 1; }
  const ItemRecord* find(Slot slot) const {
    if (!may_hold(slot)) return nullptr;
    const ItemRecord& record = cells_[cell_of(slot)];
    return record.slot == slot ? &record : nullptr;
  }
  void fetch(Slot slot) const { prefetch(cells_.data() + home(slot)); }

  // A step reads most lines of a small table, and they come sooner together.
  bool is_small() const { return cells_.size() <= kFirstCells; }
  void fetch_if_small() const { prefetch(cells_.data(), is_small() ? cells_.size() * sizeof(ItemRecord) : 0); }

  // Finds or adds a record. When full, it first forgets the stalest quarter; forgotten clicks go to `forgotten`.
  ItemRecord& touch(Slot slot, uint32_t now, Array<Slot>* forgotten);

  template <class Test>
  void erase_if(Test unwanted) {
    for (ItemRecord& record : cells_)
      if (record.slot != kNoSlot && unwanted(record)) record.slot = kNoSlot;
    rehash(cells_.size());
  }

  // Empty cells have kNoSlot.
  std::span<ItemRecord> cells() { return cells_; }
  std::span<const ItemRecord> cells() const { return cells_; }
  size_t size() const { return size_; }
  bool has_forgotten() const { return has_forgotten_; }
  size_t bytes() const { return bytes_of(cells_); }
  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kFirstCells = 160, kFilterBits = 1024;
  static size_t filter_bit(Slot slot) { return below(slot * 0x85ebca6bu, kFilterBits); }
  void note(Slot slot) {
    filter_[filter_bit(slot) / 64] |= uint64_t{1} << filter_bit(slot) % 64;
    ++size_;
  }
  size_t home(Slot slot) const { return below(slot * 0x9e3779b1u, cells_.size()); }
  size_t cell_of(Slot slot) const {
    size_t cell = home(slot);
    while (cells_[cell].slot != slot && cells_[cell].slot != kNoSlot) cell = cell + 1 == cells_.size() ? 0 : cell + 1;
    return cell;
  }
  void rehash(size_t n_cells);
  void forget(uint32_t now, Array<Slot>* forgotten);

  Array<ItemRecord> cells_;  // open addressing
  std::array<uint64_t, kFilterBits / 64> filter_{};
  uint32_t size_ = 0;
  uint8_t has_forgotten_ = false;
};

}  // namespace pyrec
