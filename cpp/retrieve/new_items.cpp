// The source of the newest items, which may not have reached a shortlist yet.
#include <ranges>
#include <shared_mutex>

#include "retrieve/source.h"

namespace pyrec {

void new_items(Query& query, Candidates& found) {
  constexpr size_t kMostPassedOver = 4096;
  const Moment& moment = query.moment;
  if (query.is_led_by_tastes()) return;
  // What suits a context may be far from the best for everyone.
  const size_t n = (query.floor == kBarred ? 2 * query.n : 0) + (moment.context.empty() ? 16 : 64);
  const auto offer_latest = [&](std::span<const Slot> slots) {
    for (const Slot slot : slots | std::views::reverse | std::views::take(kMostPassedOver)) {
      if (found.size() >= n) return;
      offer(query, {&slot, 1}, found);
    }
  };
  {
    const std::shared_lock shared(query.model().lock);
    offer_latest(query.model().crowd.lists().newest());
  }
  if (found.size() >= n || !moment.is_timely) return;
  found.clear();
  offer_latest(query.model().catalogue.labels().between(-Labels::kNoDate, query.filter.until()));
}

}  // namespace pyrec
