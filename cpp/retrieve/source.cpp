#include "retrieve/source.h"

namespace pyrec {

Search& Query::search() {
  if (resumed) return *resumed;
  Pool& pool = filter.has_labels() ? pools.for_filter(filter) : pools.plain;
  resumed.emplace(model.catalogue.space(), objective, pool, effort, user.profile.memory.size());
  pool.idle = 0;
  resumed->apply(filter);
  return *resumed;
}

}  // namespace pyrec
