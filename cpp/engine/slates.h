// A user's slate: which sources, score and order make it.
#pragma once

#include "engine/request.h"

namespace pyrec {

// With a seed, the slate is sampled. What is on offer does not depend on that seed.
Slate make_slate(const State& state, StoredUser& user, const Request& request, const ResolvedRequest& resolved,
                 std::optional<uint64_t> seed = {});

// Without exploration, and without leaving any out.
void score_all(const Moment& moment, std::span<Candidate> candidates, bool featured = true);

// The caller's own candidates, by the chance of a click if they are shown.
ScoredIds rank_items(const State& state, const User& user, std::span<const Slot> items, const Request& request);

// What the sources offer the user now, unscored, and a few random items. A click from outside is a choice among those.
std::vector<Slot> rivals_for(const Moment& moment, Pools& pools, uint64_t seed);

}  // namespace pyrec
