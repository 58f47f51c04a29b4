// The source for a diverse slate: good items of each of the user's interests, however small.
#include "model/user/interests.h"

#include "retrieve/source.h"

namespace pyrec {

// The links of an interest's clicks spare a search, unless the filter leaves none of them.
void interests(Query& query, Candidates& found) {
  constexpr size_t kLinkedClicks = 2, kFewestItems = 4, kMostItems = 32;  // for an interest
  constexpr size_t kMetForAnItem = 16;  // the more a user has been shown, the deeper the fresh items lie
  if (!query.interests) return;
  const Space& space = query.model().catalogue.space();
  const Profile& profile = query.moment.user.profile;
  const size_t n = std::min(kFewestItems + profile.memory.size() / kMetForAnItem, kMostItems);
  for (size_t index = 0; index < query.interests->size(); ++index) {
    const Objective objective(space.codes, query.interests->query(index), 1 / space.spread);
    const std::span<const Slot> clicks = query.interests->clicks(index);
    std::vector<Slot> slots;
    for (size_t i = 0; i < std::min(kLinkedClicks, clicks.size()); ++i)
      std::ranges::copy_if(
          space.graph.links(clicks[(i + profile.step) % clicks.size()]), std::back_inserter(slots),
          [&](Slot slot) { return query.filter.allows(slot) && !query.moment.user.has_clicked(slot); });
    drop_repeats(slots);
    Candidates near(slots.size());
    objective.score(slots, near.data());
    if (near.empty()) {
      Pool pool;
      Search search(space, objective, pool, query.effort / 4);
      search.apply(query.filter);
      sweep(search, n);
      search.best(n, &near);
    }
    const float least = nth_best(near, n);
    for (const Candidate& item : near)
      if (item.score >= least) found.push_back(Candidate::unscored(item.slot));
  }
}

}  // namespace pyrec
