#include "model/user/item_memory.h"

#include <algorithm>
#include <vector>

namespace pyrec {
namespace {

constexpr size_t kMostCells = ItemMemory::kMaxRecords * 5 / 4;
constexpr uint64_t kMissAgesFaster = 16;  // times: a click stays in mind far longer than a miss

}  // namespace

ItemRecord::Packed ItemRecord::pack() const {
  const auto at = [](uint32_t field, int bit) { return field << bit; };
  return {slot, std::bit_cast<uint32_t>(exposure),
          at(step, 0) | at(clicks, 20) | at(in_history, 26) | at(ever_clicked, 27) | at(clicked_this_session, 28) |
              at(showings, 29)};
}

ItemRecord ItemRecord::unpack(const Packed& words) {
  const uint32_t bits = words[2];
  return {.slot = words[0],
          .exposure = std::bit_cast<float>(words[1]),
          .step = bits & kStepMask,
          .clicks = bits >> 20 & kMaxClicks,
          .in_history = bits >> 26 & 1,
          .ever_clicked = bits >> 27 & 1,
          .clicked_this_session = bits >> 28 & 1,
          .showings = bits >> 29};
}

ItemRecord& ItemMemory::touch(Slot slot, uint32_t now, Array<Slot>* forgotten) {
  if (const ItemRecord* known = find(slot)) return const_cast<ItemRecord&>(*known);
  if (size_ >= kMaxRecords) forget(now, forgotten);
  if (size_ >= cells_.size() * 4 / 5) rehash(std::clamp(2 * cells_.size(), kFirstCells, kMostCells));
  note(slot);
  return cells_[cell_of(slot)] = ItemRecord{.slot = slot, .step = now & ItemRecord::kStepMask};
}

void ItemMemory::rehash(size_t n_cells) {
  Array<ItemRecord> old(n_cells);
  old.swap(cells_);
  size_ = 0;
  filter_.fill(0);
  for (const ItemRecord& record : old) {
    if (record.slot == kNoSlot) continue;
    cells_[cell_of(record.slot)] = record;
    note(record.slot);
  }
}

void ItemMemory::forget(uint32_t now, Array<Slot>* forgotten) {
  // The slot breaks ties.
  const auto staleness = [now](const ItemRecord& record) {
    return uint64_t{record.age(now) + 1} * (record.ever_clicked ? 1 : kMissAgesFaster) << 32 | record.slot;
  };
  std::vector<uint64_t> order;
  for (const ItemRecord& record : cells_)
    if (record.slot != kNoSlot) order.push_back(staleness(record));
  const auto cut = order.begin() + static_cast<ptrdiff_t>(order.size() * 3 / 4);
  std::ranges::nth_element(order, cut);
  const auto already = static_cast<ptrdiff_t>(forgotten ? forgotten->size() : 0);
  erase_if([&](const ItemRecord& record) {
    if (staleness(record) < *cut) return false;
    if (forgotten && record.ever_clicked) forgotten->push_back(record.slot);
    return true;
  });
  if (forgotten) {
    std::sort(forgotten->begin() + already, forgotten->end());
    std::inplace_merge(forgotten->begin(), forgotten->begin() + already, forgotten->end());
    forgotten->erase(std::unique(forgotten->begin(), forgotten->end()), forgotten->end());
  }
  has_forgotten_ = true;
}

void ItemMemory::transfer(Archive& archive, size_t extent) {
  const auto is_empty = [](const ItemRecord& record) { return record.slot == kNoSlot; };
  // Records that are listed from an empty cell on fall into the same cells when they are added again.
  std::vector<ItemRecord> records;
  const auto keep_from = [&](std::span<const ItemRecord> cells) {
    const auto start = std::ranges::find_if(cells, is_empty);
    records.reserve(size_);
    std::remove_copy_if(start, cells.end(), std::back_inserter(records), is_empty);
    records.insert(records.end(), cells.begin(), start);
  };
  uint64_t n_cells = cells_.size();
  if (archive.version() >= 3) {
    auto few_cells = static_cast<uint16_t>(n_cells);
    keep_from(cells_);
    archive(few_cells);
    archive.packed(records);
    n_cells = few_cells;
  } else {
    std::vector<ItemRecord> cells;
    archive.packed(cells);
    keep_from(cells);
    n_cells = cells.size();
  }
  archive(has_forgotten_);
  if (!archive.reading()) return;
  archive.require(n_cells <= kMostCells && records.size() <= n_cells * 4 / 5, "a memory is overfull");
  cells_.resize(n_cells);
  for (const ItemRecord& record : records) {
    archive.require(record.slot < extent && !find(record.slot) && record.exposure >= 0 && moderate(record.exposure),
                    "a memory is wrong");
    cells_[cell_of(record.slot)] = record;
    note(record.slot);
  }
}

}  // namespace pyrec
