#include "item_memory.h"

#include <algorithm>
#include <vector>

namespace pyrec {
namespace {

constexpr size_t kMostCells = ItemMemory::kMaxTraces * 5 / 4;

}  // namespace

Trace& ItemMemory::touch(Slot slot, uint32_t now, Array<Slot>* forgotten) {
  if (const Trace* known = find(slot)) return const_cast<Trace&>(*known);
  if (size_ >= kMaxTraces) forget(now, forgotten);
  if (size_ >= cells_.size() * 4 / 5) rehash(std::clamp(2 * cells_.size(), kFirstCells, kMostCells));
  note(slot);
  return cells_[cell_of(slot)] = Trace{.slot = slot, .step = now & Trace::kStepMask};
}

void ItemMemory::rehash(size_t n_cells) {
  Array<Trace> old(n_cells);
  old.swap(cells_);
  size_ = 0;
  filter_.fill(0);
  for (const Trace& trace : old) {
    if (trace.slot == kNoSlot) continue;
    cells_[cell_of(trace.slot)] = trace;
    note(trace.slot);
  }
}

void ItemMemory::forget(uint32_t now, Array<Slot>* forgotten) {
  // A click stays in mind far longer than a miss. The slot breaks ties.
  const auto staleness = [now](const Trace& trace) {
    return uint64_t{trace.age(now) + 1} * (trace.ever_clicked ? 1 : 16) << 32 | trace.slot;
  };
  std::vector<uint64_t> order;
  for (const Trace& trace : cells_)
    if (trace.slot != kNoSlot) order.push_back(staleness(trace));
  const auto cut = order.begin() + static_cast<ptrdiff_t>(order.size() * 3 / 4);
  std::ranges::nth_element(order, cut);
  const auto already = static_cast<ptrdiff_t>(forgotten ? forgotten->size() : 0);
  erase_if([&](const Trace& trace) {
    if (staleness(trace) < *cut) return false;
    if (forgotten && trace.ever_clicked) forgotten->push_back(trace.slot);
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
  archive(cells_, has_forgotten_);
  if (!archive.reading()) return;
  for (const Trace& trace : cells_) {
    if (trace.slot == kNoSlot) continue;
    archive.require(trace.slot < extent && trace.exposure >= 0 && moderate(trace.exposure), "a memory is wrong");
    note(trace.slot);
  }
  archive.require(cells_.size() <= kMostCells && size_ <= cells_.size() * 4 / 5, "a memory is overfull");
}

}  // namespace pyrec
