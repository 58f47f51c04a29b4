// One slate, and one update. The caller holds the state's lock.
#pragma once

#include "base/scratch.h"
#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// A response with its ids turned into slots. Expired items are dropped, and so is a slate whose clicks were all on
// them. Strictly, any other unknown item is an error.
struct ResolvedResponse {
  ResolvedResponse(const State& state, const Response& response, bool strict);

  Scratch<Slot> slots;
  Scratch<uint32_t> places, clicks;
  Feedback feedback;
  bool has_removed_clicks = false;
};

// Starts fetching what a step reads first, for a user whose turn in a batch is about to come.
void fetch_ahead(UserRecord& record);
// For a locked user. It does nothing if they have had no update in this session.
void start_session(const State& state, StoredUser& user);
// For a locked user, who did something other than give feedback.
void note_visit(const State& state, StoredUser& user, double now);

IdList recommend_step(const State& state, const Id& user, const Request& request);
DrawnSlate sample_step(State& state, const Id& id, const Request& request);
void update_step(State& state, UserRecord& record, const Response& response, const ResolvedResponse& resolved);

}  // namespace pyrec
