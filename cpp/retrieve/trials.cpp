// The source of new items that have not been shown enough to judge.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void trials(Query& query, Candidates& found) {
  const Crowd& crowd = query.model.crowd;
  if (!crowd.published.has_trials) return;
  const std::shared_lock shared(crowd.lock);
  for (size_t i = 0; i < 3 && !crowd.lists.trials.empty(); ++i) {
    const Slot slot =
        crowd.lists.trials[below(mix(query.seed + crowd.updates * 3 + i) >> 32, crowd.lists.trials.size())];
    if (!query.user.profile.memory.find(slot)) offer(query, {&slot, 1}, found);
  }
}

}  // namespace pyrec
