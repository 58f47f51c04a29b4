// The source of the items that were read most lately.
#include <shared_mutex>

#include "model/crowd/shortlist.h"
#include "retrieve/source.h"

namespace pyrec {

void most_read(Query& query, Candidates& found) {
  const Crowd& crowd = query.model.crowd;
  const std::shared_lock shared(crowd.lock);
  const Instant now = crowd.clock.at(crowd.clock.time_of(query.now));
  offer(query, crowd.lists.hot, found);
  const auto clicks = [&](const Candidate& item) { return crowd.activity[item.slot].most_read(now); };
  // What the user has read is barred, and takes no place.
  const size_t n = std::min(found.size(), query.n + std::min(query.user.profile.memory.size(), query.n));
  std::ranges::partial_sort(found, found.begin() + static_cast<ptrdiff_t>(n), std::greater{}, clicks);
  found.resize(n);
}

}  // namespace pyrec
