// The source of recent items that suit a taste. The graph's links mostly lead to older ones, so their signs are read
// in order of time, until no taste could make up for their age (the threshold algorithm: Fagin et al. 2003).
#include "retrieve/source.h"

namespace pyrec {

void recent_items(Query& query, Candidates& found) {
  constexpr size_t kBatch = 128, kMostEstimates = 2048;
  const Moment& moment = query.moment;
  const Objective& objective = query.objective;
  if (!moment.is_timely || objective.n_queries() == 0 || moment.estimates->outside_share > 0) return;
  const Catalogue& catalogue = query.model().catalogue;
  std::span<const Slot> left = catalogue.labels().between(-Labels::kNoDate, query.filter.until());
  const float reach = objective.most_at(std::min(Objective::kLikelySpreads * catalogue.space().spread, 1.0f));
  for (size_t n_estimates = 0;; n_estimates += kBatch * objective.n_queries()) {
    query.freshness = left.empty() ? 0 : objective.prior.freshness(left.back());
    if (left.empty() || query.freshness + reach < query.floor || n_estimates >= kMostEstimates) break;
    if (query.freshness <= objective.prior.freshness(left.front())) break;  // only an archive is left, for the graph
    const std::span<const Slot> batch = left.last(std::min(left.size(), kBatch));
    left = left.first(left.size() - batch.size());
    for (size_t taste = 0; taste < objective.n_queries(); ++taste) {
      const Estimator estimator(objective, taste);
      Candidate passed[kBatch];
      for (const Candidate& item :
           std::span(passed, estimator(batch, query.floor - std::sqrt(estimator.variance()), passed)))
        if (query.filter.allows(item.slot)) found.push_back(item);
    }
  }
  objective.adjust(found);
  const float least = nth_best(found, 4 * query.n + 16);
  std::erase_if(found, [=](const Candidate& item) { return item.score < least; });
  for (Candidate& item : found) item = Candidate::unscored(item.slot);
}

}  // namespace pyrec
