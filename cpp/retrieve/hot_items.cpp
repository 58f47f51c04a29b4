// The source for items that no taste leads to: those that are working now.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void hot_items(Query& query, Candidates& found) {
  const Moment& moment = query.moment;
  if (query.is_led_by_tastes()) return;
  const std::shared_lock shared(query.model().lock);
  const Shortlists& lists = query.model().crowd.lists();
  offer(query, lists.best(), found);
  // The list is in the order of a stranger's scores, which have changed little since it was made.
  const bool is_stranger = query.objective.n_queries() == 0 && moment.user.reading.clicks.empty() &&
                           moment.context.empty() && moment.estimates->outside_share == 0;
  if (is_stranger) found.resize(std::min(found.size(), query.n + moment.user.profile.memory.size() + 16));
  // A filter, or earlier pages, may leave too few of the best.
  if (found.size() < query.n) offer(query, lists.hot(), found);
  offer(query, lists.just_clicked(), found);
}

}  // namespace pyrec
