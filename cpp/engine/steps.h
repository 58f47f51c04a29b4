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
  Scratch<uint32_t> clicks;
  Feedback feedback;
  bool has_removed_clicks = false;
};

// Whether it may be a click from outside a slate.
bool may_be_bare(const Response& response);

// Starts fetching what a step reads first, for a user whose turn in a batch is about to come.
void fetch_ahead(StoredUser& user);

// For a locked user. It does nothing if they have had no update in this session.
void start_session(const State& state, StoredUser& user);

IdList recommend_step(const State& state, const Id& user, const Request& request);
DrawnSlate sample_step(State& state, const Id& id, const Request& request);

// Keeps the clicks on removed items, in case those come back.
void note_removed_clicks(const State& state, StoredUser* user, const Response& response);
// A whole update, for a user who may be null. It counts as one even if it is empty.
void update_step(State& state, StoredUser* user, const Feedback& feedback, std::optional<double> now);

// The two halves of an update from a slate, for a batch: many users' halves can run at once, and the crowd's then
// follow in order. The first fills `shown`, and returns whether it was the user's first slate.
bool learn_user_half(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts,
                     std::span<Impression> shown, std::optional<double> now);
void learn_crowd_half(State& state, StoredUser* user, const Feedback& feedback, std::span<const Impression> shown,
                      bool is_first, std::optional<double> now);

}  // namespace pyrec
