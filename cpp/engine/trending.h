// The most read items.
#pragma once

#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// Only items that have been clicked. The caller holds the state's lock.
IdList trending_items(const State& state, const Request& request);

}  // namespace pyrec
