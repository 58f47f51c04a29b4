// The source of the items that were read most lately.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void most_read(Query& query, Candidates& found) {
  const std::shared_lock shared(query.model().lock);
  const Crowd& crowd = query.model().crowd;
  const Instant now = query.moment.instant();
  // A slate makes do with the shortlist, which holds the most read as of its last refresh.
  offer(query, query.lasting && query.moment.is_timely ? crowd.lists().best() : crowd.lists().hot(), found);
  std::vector<std::pair<float, Slot>> counts;
  for (const Candidate& item : found) counts.emplace_back(crowd.activity()[item.slot].most_read(now), item.slot);
  // What the user has read is barred, and takes no place.
  found.resize(std::min(found.size(), query.n + std::min(query.moment.user.reading.clicks.size(), query.n)));
  std::ranges::nth_element(counts, counts.begin() + std::ssize(found), std::greater{});
  for (size_t i = 0; i < found.size(); ++i) found[i].slot = counts[i].second;
}

}  // namespace pyrec
