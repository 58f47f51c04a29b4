// The first candidates of a pool.
#pragma once

#include "search/pool_keeper.h"

namespace pyrec {

// The pool must be empty.
void open_pool(PoolKeeper& keeper, const Space& space);

}  // namespace pyrec
