// The source of what is read with the user's latest clicks, and of what is most like them. Only the ranker weighs that.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void neighbours(Query& query, Candidates& found) {
  const Moment& moment = query.moment;
  const auto& clicks = moment.user.reading.clicks;
  const bool leads = moment.estimates->outside_share > 0;
  if (clicks.empty() || !(leads || moment.estimates->is_ranking)) return;
  for (size_t i = 0; leads && query.model().repeat == Repeat::kLearn && i < clicks.size(); ++i)
    offer(query, {&clicks[i].slot, 1}, found);
  for (size_t i = 0; leads && i < std::min<size_t>(clicks.size(), 3); ++i)
    offer(query, query.model().catalogue.graph().links(clicks[i].slot), found);
  const std::shared_lock shared(query.model().lock);
  offer(query, moment.co_reading().best(query.n + (leads ? 80 : 8)), found);
}

}  // namespace pyrec
