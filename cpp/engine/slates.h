// A user's slate: which sources, score and order make it.
#pragma once

#include "engine/request.h"

namespace pyrec {

// With a seed, the slate is sampled. What is on offer does not depend on that seed.
Slate make_slate(const State& state, StoredUser& user, const Request& request, const ResolvedRequest& resolved,
                 std::optional<uint64_t> seed = {});

}  // namespace pyrec
