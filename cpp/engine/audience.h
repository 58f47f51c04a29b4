// The users who are likeliest to click an item:
//
//   clicks to expect(user) = how lately and how much they come * exp(their taste for it + their liking for its tags)
#pragma once

#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// With the logarithm of that, up to a constant. It leaves out those who have read or blocked the item.
ScoredIds likeliest_users(const State& state, const Id& item, size_t k, std::optional<double> now);

}  // namespace pyrec
