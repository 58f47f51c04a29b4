// One slate, and one update. The caller holds the state's lock.
#pragma once

#include "base/scratch.h"
#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// A response with its ids turned into slots. Expired items are dropped, and so is a slate in which one was clicked.
// Strictly, any other unknown item is an error.
struct ResolvedResponse {
  ResolvedResponse(const State& state, const Response& response, bool strict);

  Scratch<Slot> slots;
  Feedback feedback;
};

IdList recommend_step(const State& state, const Id& user, const Request& request);
void update_step(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts);

}  // namespace pyrec
