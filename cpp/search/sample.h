// Sources that need no taste: a random sample of the catalogue, and all of it. Each takes the filter as a predicate.
#pragma once

#include <vector>

#include "index/codes.h"

namespace pyrec {

// Appends up to n live items that pass, drawn with replacement. It gives up where hardly any item passes.
template <class Test>
void sample_items(const Codes& codes, size_t n, uint64_t seed, Test allowed, std::vector<Slot>& slots) {
  constexpr size_t kMostDraws = 24'576, kDrawsForAnItem = 4;  // past either, a scan is quicker
  for (size_t i = 0, found = 0; found < n && i < kMostDraws && i < kDrawsForAnItem * codes.size(); ++i) {
    const Slot slot = below(mix(seed + i) >> 32, codes.size());
    if (!allowed(slot) || !codes.live(slot)) continue;
    slots.push_back(slot);
    ++found;
  }
}

template <class Test>
std::vector<Slot> all_items(const Codes& codes, Test allowed) {
  std::vector<Slot> slots;
  for (Slot slot = 0; slot < codes.size(); ++slot)
    if (allowed(slot)) slots.push_back(slot);
  return slots;
}

}  // namespace pyrec
