// Lists that are no user's feed: the most read, the items like one, and those that match a query.
//
// A user is optional. Their blocks apply to all three, what they have read is left out of the first two, and their
// taste tilts the last two. Each takes the state's lock.
#pragma once

#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// Only items that have been clicked, with their faded clicks.
ScoredIds trending_items(const State& state, const std::optional<Id>& user, const Request& request);
// These two give cosines.
ScoredIds similar_items(const State& state, const Id& item, const std::optional<Id>& user, const Request& request);
ScoredIds matching_items(const State& state, std::span<const float> query, const std::optional<Id>& user,
                         const Request& request);
// The user's own clicks that are like the item beyond chance, the most alike first.
IdList likest_clicks(const State& state, const Id& user, const Id& item, size_t k);

}  // namespace pyrec
