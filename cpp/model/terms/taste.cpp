#include "model/terms/taste.h"

namespace pyrec {

void Tastes::match(std::span<const Slot> slots, Match* __restrict matches) const {
  const size_t n = size();
  if (n == 0) return void(std::fill_n(matches, slots.size(), Match{0, 0}));
  // Where rows lie close together, as in a scan, the CPU's own fetching is quicker.
  const bool is_dense = slots.size() == kChunk && slots.back() - slots.front() < 2 * kChunk;
  for (size_t i = 0; !is_dense && i < slots.size(); ++i) codes_.fetch(slots[i]);
  Products products[kChunk];
  codes_.dots(preferences_.queries.data(), n, slots, products);
  const float per_unit = sharpness() / kUnit;
  for (size_t i = 0; i < slots.size(); ++i) matches[i] = {kBarred, 0};
  for (uint8_t taste = 0; taste < n; ++taste) {
    const float offset = bias(taste);
    for (size_t i = 0; i < slots.size(); ++i) {
      const float utility = static_cast<float>(products[i][taste]) * (per_unit * codes_.scale(slots[i])) + offset;
      // The tastes come in rising order, so this needs no branch.
      matches[i].taste = std::max(matches[i].taste, static_cast<uint8_t>(taste * (utility > matches[i].utility)));
      matches[i].utility = std::max(matches[i].utility, utility);
    }
  }
}

}  // namespace pyrec
