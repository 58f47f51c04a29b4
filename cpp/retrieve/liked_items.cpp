// The source of the items that everyone likes so much that a search by taste would not come across them.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void liked_items(Query& query, Candidates& found) {
  constexpr float kWellSearched = 0.15f;  // the share of a pool's range of scores in which it has missed few items
  if (!query.is_led_by_tastes() || !query.resumed) return;
  const float least = kWellSearched * std::min(query.threshold - query.resumed->floor(), 1.0f);
  const std::shared_lock shared(query.model().lock);
  // The shortlist is seldom made anew without a clock, and each click raises an appeal meanwhile.
  const Shortlists& lists = query.model().crowd.lists();
  for (const std::span<const Slot> list : {lists.best(), lists.just_clicked()})
    for (const Slot slot : list)
      if (query.objective.prior(slot) > least) offer(query, {&slot, 1}, found);
}

}  // namespace pyrec
