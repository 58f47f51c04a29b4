#include "model/user/interests.h"

#include "base/slot_set.h"

namespace pyrec {
namespace {

constexpr size_t kMostClicks = 64, kFewestInterests = 3;
constexpr float kMostLevelled = 0.3f;                       // a cosine
constexpr float kApartSpreads = 3.5f, kApartCosine = 0.5f;  // a click below both from every interest starts another
constexpr float kPriorClicks = 6;                           // added to each interest, as to a taste

// The latest clicks, and as much of the history as there is room for.
std::vector<Slot> latest_clicks(const User& user) {
  std::vector<std::pair<uint32_t, Slot>> aged;
  for (const ItemRecord& record : user.profile.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked && !record.in_history)
      aged.emplace_back(record.age(user.profile.step), record.slot);
  const size_t n = std::min(aged.size(), kMostClicks);
  std::ranges::partial_sort(aged, aged.begin() + static_cast<ptrdiff_t>(n));
  std::vector<Slot> clicks;
  for (size_t i = 0; i < n; ++i) clicks.push_back(aged[i].second);
  // Spread over the history, which may hold one subject after another.
  const size_t total = user.history.size(), taken = std::min(total, kMostClicks - n);
  for (size_t i = 0; i < taken; ++i) clicks.push_back(user.history[total - 1 - i * total / taken]);
  drop_repeats(clicks);
  return clicks;
}

}  // namespace

Interests::Interests(const LastingScore& lasting, size_t n_places) : lasting_(lasting) {
  if (lasting.n_queries() == 0) return;
  const Space& space = lasting.moment.model.catalogue.space();
  std::vector<Slot> clicks = latest_clicks(lasting.moment.user);
  std::erase_if(clicks, [&](Slot slot) { return !space.codes.live(slot); });
  if (clicks.empty()) return;
  clusters_ = cluster_items(space.codes, clicks, kMaxTastes, std::min(kApartSpreads * space.spread, kApartCosine));
  // A broad interest falls into several clusters, which would take the places of the others.
  join_clusters(clusters_, std::max(n_places, kFewestInterests), INFINITY);

  // The items nearest to a mean of many clicks lie closer than those nearest to one, so they are brought level.
  std::vector<float> nearest;
  for (const Cluster& cluster : clusters_) {
    float& cosine = nearest.emplace_back(0);
    for (const Slot link : space.graph.links(cluster.items[0]).first<Graph::kChosen>())
      if (!std::ranges::count(cluster.items, link))
        cosine = std::max(cosine, space.codes.cosine(cluster.query.data(), link));
  }
  const float largest = std::ranges::max(clusters_, {}, &Cluster::size).size();
  for (size_t i = 0; i < size(); ++i)
    biases_.push_back(lasting.most_at(std::min(std::ranges::max(nearest) - nearest[i], kMostLevelled)) +
                      lasting.taste_weight() *
                          std::log((clusters_[i].size() + kPriorClicks) / (largest + kPriorClicks)));
}

void Interests::lift(std::span<Candidate> candidates, float diversity) const {
  for (Candidate& candidate : candidates.first(size() ? candidates.size() : 0)) {
    const float taste = lasting_.match(candidate.slot).utility;
    float utility = taste;
    for (size_t i = 0; i < size(); ++i)
      utility = std::max(utility, lasting_.slope() * lasting_.codes().cosine(query(i), candidate.slot) + biases_[i]);
    candidate.score += std::min(2 * diversity, 1.0f) * (utility - taste);
  }
}

}  // namespace pyrec
