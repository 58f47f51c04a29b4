// Slates and updates for many users, on threads. They give what single calls in the same order would.
#pragma once

#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

std::vector<IdList> recommend_batch(const State& state, std::span<const Id> users, const Request& request,
                                    size_t threads);
// A bad row stops the batch before it changes anything.
void update_batch(State& state, std::span<const Response> responses, size_t threads);
// Counts the events of users who are kept elsewhere toward the trends. Unknown items are passed over.
void witness_batch(State& state, std::span<const SharedEvent> events);
std::vector<SharedEvent> take_outbox(State& state);
// Throws what `update_batch` would.
void check_batch(const State& state, std::span<const Response> responses);

}  // namespace pyrec
