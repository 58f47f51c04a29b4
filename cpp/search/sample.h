// Sources that need no taste: a random sample of the catalogue, and all of it.
#pragma once

#include <numeric>
#include <vector>

#include "index/codes.h"
#include "index/item_filter.h"

namespace pyrec {

// Appends up to n live items that pass, drawn with replacement. It gives up where hardly any item passes.
inline void sample_items(const Codes& codes, size_t n, uint64_t seed, const ItemFilter& filter,
                         std::vector<Slot>& slots) {
  constexpr size_t kMostDraws = 24'576, kDrawsForAnItem = 4;  // past either, a scan is quicker
  constexpr size_t kListedShare = 32;  // where one item in so many fits, listing them is quicker than drawing blindly
  const bool is_listed = filter.has_labels() && filter.most_fitting() * kListedShare < codes.size();
  const std::vector<Slot> listed = is_listed ? filter.fitting() : std::vector<Slot>();
  const size_t extent = is_listed ? listed.size() : codes.size();
  for (size_t i = 0, found = 0; found < n && i < kMostDraws && i < kDrawsForAnItem * extent; ++i) {
    const uint32_t draw = below(mix(seed + i) >> 32, extent);
    const Slot slot = is_listed ? listed[draw] : draw;
    if (!(is_listed ? !filter.excludes(slot) : filter.allows(slot)) || !codes.live(slot)) continue;
    slots.push_back(slot);
    ++found;
  }
}

inline std::vector<Slot> all_items(const Codes& codes, const ItemFilter& filter) {
  std::vector<Slot> slots = filter.has_labels() ? filter.fitting() : std::vector<Slot>(codes.size());
  if (!filter.has_labels()) std::iota(slots.begin(), slots.end(), 0);
  std::erase_if(slots, [&](Slot slot) { return filter.excludes(slot); });
  return slots;
}

}  // namespace pyrec
