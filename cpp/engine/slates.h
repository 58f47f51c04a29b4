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

}  // namespace pyrec
