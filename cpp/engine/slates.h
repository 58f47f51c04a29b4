// Making one slate: the best items, and what boosts, diversity and trials make of them.
#pragma once

#include <span>

#include "engine/calls.h"
#include "engine/state.h"
#include "policy/constraints.h"

namespace pyrec {

// Fills as much of the slate as it can, best first, and returns how much.
size_t make_slate(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
                  std::span<Slot> slate);

// The same, drawn at random. It writes each item's chance, given those before it. What is on offer does not depend on
// the seed, or on any other draw.
size_t draw_slate(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
                  uint64_t seed, std::span<Slot> slate, std::span<double> chances);

}  // namespace pyrec
