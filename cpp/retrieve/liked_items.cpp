// The source of the items that everyone likes so much that a search by taste would not come across them.
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void liked_items(Query& query, Candidates& found) {
  constexpr float kWellSearched = 0.15f;  // the share of a pool's range of scores in which it has missed few items
  constexpr size_t kLongestRun = 8;
  if (!query.is_led_by_tastes() || !query.resumed) return;
  const float least = kWellSearched * std::min(query.threshold - query.resumed->floor(), 1.0f);
  const std::shared_lock shared(query.model().lock);
  // The shortlist is seldom made anew without a clock, and each click raises an appeal meanwhile.
  const Shortlists& lists = query.model().crowd.lists();
  const Prior prior = query.objective.prior;
  for (const Slot slot : lists.just_clicked())
    if (prior(slot) > least) offer(query, {&slot, 1}, found);
  // The best come first, so a run of items that fall short ends the look.
  for (size_t n_short = 0; const Slot slot : lists.best()) {
    n_short = prior(slot) > least ? 0 : n_short + 1;
    if (n_short == 0) offer(query, {&slot, 1}, found);
    if (n_short == kLongestRun) break;
  }
}

}  // namespace pyrec
