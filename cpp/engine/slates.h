// Making one slate: which source is asked, and what the policy does with its candidates.
#pragma once

#include <span>

#include "engine/state.h"
#include "policy/constraints.h"

namespace pyrec {

// Fills as much of the slate as it can, best first, and returns how much. `exact` scans, without exploration.
size_t make_slate(const State& state, StoredUser& user, const Constraints& constraints, bool exact,
                  std::optional<double> now, std::span<Slot> slate);

}  // namespace pyrec
