#include "engine/trending.h"

#include "engine/steps.h"
#include "model/shortlist.h"
#include "policy/selection.h"
#include "search/sample.h"

namespace pyrec {

IdList trending_items(const State& state, const Request& request) {
  const Crowd& crowd = state.model.crowd;
  ResolvedRequest resolved(state, request);
  const auto allowed = [&](Slot slot) {
    return resolved.constraints.allows(slot) && state.model.catalogue.codes().live(slot);
  };
  const std::shared_lock shared(crowd.lock);
  const double now = crowd.clock.time_of(request.now);
  const auto pick = [&](std::span<const Slot> slots) {
    Ranking ranking;
    for (const Slot slot : slots)
      if (const float clicks = crowd.activity[slot].most_read(now); clicks > 0 && allowed(slot))
        ranking.add(slot, clicks);
    return ranking.pick(resolved.constraints, resolved.slate);
  };
  // The hot items hold the most read, but not those of a tag or of a long list.
  const size_t k = resolved.slate.size();
  const bool hot_will_do = !request.filter.active() && k + resolved.excluded.size() <= kSurelyHot / 2;
  size_t n = hot_will_do ? pick(crowd.lists.hot) : 0;
  if (n < k) n = pick(all_items(state.model.catalogue.codes(), resolved.constraints));
  return resolved.ids(n);
}

}  // namespace pyrec
