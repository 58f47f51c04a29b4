#include "retrieve/source.h"

#include "retrieve/follow.h"

namespace pyrec {

Search& Query::search() {
  if (resumed) return *resumed;
  Pool& pool = pools.for_filter(filter);
  resumed.emplace(model().catalogue.space(), objective, pool, effort, moment.user.profile.memory.size());
  resumed->freshness = freshness;
  if (lasting) follow_user(*resumed, *lasting);
  resumed->apply(filter);
  return *resumed;
}

}  // namespace pyrec
