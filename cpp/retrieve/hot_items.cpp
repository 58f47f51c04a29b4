// The source for items that no taste leads to: what is much read or new.
#include <shared_mutex>

#include "model/ranker/timely.h"
#include "retrieve/source.h"

namespace pyrec {

void hot_items(Query& query, Candidates& found) {
  const Crowd& crowd = query.model.crowd;
  if (query.objective.n_queries() && !crowd.published.timely && !crowd.published.appeal) return;
  const std::shared_lock shared(crowd.lock);
  std::vector<Slot> slots = Timely(query.model, query.user.reading, crowd.clock.time_of(query.now)).candidates();
  if (!crowd.published.timely) std::erase_if(slots, [&](Slot slot) { return query.objective.appeal(slot) <= 0; });
  offer(query, slots, found);
}

}  // namespace pyrec
