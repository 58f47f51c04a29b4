// The source that walks the graph: a beam search, as in HNSW (Malkov and Yashunin 2018). It resumes from the pool, and
// follows the links of only the new leaders.
#include <bit>

#include "retrieve/source.h"
#include "retrieve/visited.h"

namespace pyrec {
namespace {

constexpr size_t kExpandedTogether = 8;  // candidates whose links are fetched at once, so that their misses overlap
static_assert((kExpandedTogether + 1) * Graph::kDegree <= Search::kMostOffered);
constexpr size_t kThoroughHops = 8;   // for each leader, which bounds a walk that never settles
constexpr float kHighestSpreads = 7;  // the cosine that a taste seldom exceeds in a whole catalogue

class Walk {
 public:
  // Nothing else may add to the pool while it lasts.
  explicit Walk(Search& search)
      : search_(search), objective_(search.objective), graph_(search.space.graph), pool_(search.pool) {}

  void start_from(size_t query, std::span<const Slot> slots);
  // Follows the links of the best n > 0 and of some beyond them, until the best n stay the same or the hops run out.
  void explore(size_t n, size_t beyond, size_t max_hops);

 private:
  void mark_pool_visited();
  size_t unvisited(size_t query, std::span<const Slot> slots, Slot* kept);
  float offer(const Estimator& estimator, std::span<const Slot> slots);
  float expand(std::span<const uint32_t> indices);

  Search& search_;
  const Objective& objective_;
  const Graph& graph_;
  Pool& pool_;
  size_t looks_ = 0, next_reset_ = 0;  // in items offered
  Visited visited_;
};

// Comes before a batch of offers. It forgets what was visited outside the pool once there is too much of it.
void Walk::mark_pool_visited() {
  if (looks_ < next_reset_) return;
  visited_.reset(search_.capacity(), looks_ + (pool_.size() ? std::bit_cast<uint32_t>(pool_.scores[0]) : 0));
  next_reset_ = looks_ + visited_.room();
  visited_.add(pool_.slots, [marks = pool_.marks.data()](size_t i) { return marks[i].query(); });
}

// Writes the slots that this query has not looked at yet, and starts fetching their signs. Returns how many.
size_t Walk::unvisited(size_t query, std::span<const Slot> slots, Slot* kept) {
  if (search_.filter && search_.filter->has_labels())
    slots = {kept, std::ranges::copy_if(slots, kept, [this](Slot slot) { return search_.filter->fits(slot); }).out};
  const size_t n = visited_.add_new(slots, static_cast<uint32_t>(query), kept);
  objective_.codes().fetch_heads({kept, n});
  looks_ += n;
  return n;
}

// Admits the items whose estimates may belong in the pool. Returns the best new score.
float Walk::offer(const Estimator& estimator, std::span<const Slot> slots) {
  const float least = search_.floor();
  Candidate candidates[Search::kMostOffered];
  const std::span estimated(candidates, estimator(slots, least, candidates));
  objective_.adjust(estimated);
  const ItemFilter* excluding = search_.filter && !search_.filter->excluded().empty() ? search_.filter : nullptr;
  const uint32_t others = ((1u << objective_.n_queries()) - 1) & ~(1u << estimator.query());
  size_t n = 0;
  float best = kBarred;
  for (const Candidate& candidate : estimated) {
    if (excluding && excluding->excludes(candidate.slot)) continue;
    // The pool may have the item for another query, which suits it less.
    if (others && visited_.tastes(candidate.slot) & others) {
      if (const size_t index = pool_.find(candidate.slot); index < pool_.size()) {
        if (candidate.score > pool_.scores[index]) search_.set(index, candidate);
        continue;
      }
    }
    const float score = candidate.score;
    candidates[n] = candidate;
    n += score > least;
    best = std::max(best, score);
  }
  search_.admit({candidates, n});
  return best;
}

void Walk::start_from(size_t query, std::span<const Slot> slots) {
  const Estimator estimator(objective_, query);
  for (size_t at = 0; at < slots.size(); at += Search::kMostOffered) {
    mark_pool_visited();
    Slot batch[Search::kMostOffered];
    offer(estimator, {batch, unvisited(query, chunk_of(slots, at, Search::kMostOffered), batch)});
  }
}

// Follows the links of these candidates, and of the last click. Returns the best new score.
float Walk::expand(std::span<const uint32_t> indices) {
  Slot nodes[kExpandedTogether + 1];
  uint8_t queries[kExpandedTogether + 1];
  size_t n = 0;
  for (const uint32_t index : indices) {
    nodes[n] = pool_.slots[index];
    queries[n++] = pool_.marks[index].query();
    pool_.marks[index].set_expanded(true);
  }
  // The taste moved toward the clicked item, so its neighbours gained most.
  if (pool_.clicked != kNoSlot) {
    nodes[n] = std::exchange(pool_.clicked, kNoSlot);
    queries[n] = objective_.n_queries() > 1 ? objective_.match(nodes[n]).query : 0;
    ++n;
  }
  uint32_t wanted = 0;
  for (size_t i = 0; i < n; ++i) {
    graph_.fetch(nodes[i]);
    wanted |= 1u << queries[i];
  }
  mark_pool_visited();

  float best = kBarred;
  for (; wanted; wanted &= wanted - 1) {
    const auto query = static_cast<size_t>(std::countr_zero(wanted));
    const Estimator estimator(objective_, query);  // while the links arrive
    Slot linked[Search::kMostOffered];
    size_t count = 0;
    for (size_t i = 0; i < n; ++i)
      if (queries[i] == query) count += unvisited(query, graph_.links(nodes[i]), linked + count);
    best = std::max(best, offer(estimator, {linked, count}));
  }
  return best;
}

void Walk::explore(size_t n, size_t beyond, size_t max_hops) {
  Scratch<uint32_t, 256> leaders(std::min(n + beyond, search_.capacity()));
  while (max_hops) {
    const size_t n_leaders = std::min(leaders.size(), pool_.size());
    kernels().largest(pool_.scores.data(), pool_.size(), n_leaders, leaders.data());
    const float threshold = n <= n_leaders ? pool_.scores[leaders[n - 1]] : kBarred;
    size_t waiting = 0;
    for (size_t i = 0; i < n_leaders; ++i) {
      leaders[waiting] = leaders[i];
      waiting += !pool_.marks[leaders[i]].expanded();
    }
    if (waiting == 0 && pool_.clicked == kNoSlot) return;
    const size_t count = std::min({waiting, max_hops, kExpandedTogether});
    const float best_new = expand(leaders.first(count));
    max_hops -= count;
    if (count == waiting && best_new <= threshold) return;
  }
}

// On a news site, what is new and much read is often out of any taste's reach.
bool is_out_of_reach(const Query& query) {
  if (!query.lasting || !query.moment.is_timely || query.floor == kBarred) return false;
  const float cosine = std::min(kHighestSpreads * query.model().catalogue.space().spread, 1.0f);
  return query.floor > query.objective.most_at(cosine) + query.freshness;
}

}  // namespace

void open_pool(Search& search, const User& user, Slot item) {
  constexpr size_t kStarts = 16;  // of the user's clicks, whose links a walk starts from
  constexpr size_t kCells = 3;    // which stand in for HNSW's upper layers
  const Objective& objective = search.objective;
  const size_t n_slots = search.space.codes.size();
  if (objective.n_queries() == 0) return;
  if (n_slots <= search.capacity()) {
    std::vector<Slot> slots = entry_points(n_slots, n_slots);
    std::erase_if(slots, [&](Slot slot) { return search.filter && !search.filter->allows(slot); });
    return search.rescore(slots);
  }

  std::vector<Slot> clicked(item != kNoSlot, item), starts;
  for (const ItemRecord& record : user.profile.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked) clicked.push_back(record.slot);
  const std::vector<Slot> linked = entry_points(clicked.size(), kStarts);
  for (const Slot index : linked) search.space.graph.fetch(clicked[index]);
  std::vector<Match> matches(clicked.size());
  objective.match(clicked, matches.data());

  Walk walk(search);
  for (size_t query = 0; query < objective.n_queries(); ++query) {
    starts.clear();
    for (const Slot index : linked)
      if (matches[index].query == query)
        std::ranges::copy(search.space.graph.links(clicked[index]), std::back_inserter(starts));
    for (size_t index = 0; index < clicked.size(); ++index)
      if (matches[index].query == query) starts.push_back(clicked[index]);  // a repeat may be among the best
    walk.start_from(query, starts);
  }
  const auto width = 1 + static_cast<size_t>(search.config.opening_width);
  walk.explore(width, 0, kThoroughHops * width);
  if (!search.has_room()) return;
  for (size_t query = 0; query < objective.n_queries(); ++query)
    walk.start_from(query,
                    search.space.cells.members_near({objective.query(query), search.space.codes.width()}, kCells));
  walk.explore(width, 0, kThoroughHops * width);
}

void graph(Query& query, Candidates& found) {
  const Estimates& estimates = *query.moment.estimates;
  if (query.objective.n_queries() == 0 || is_out_of_reach(query)) return;
  // The lifts and the ranker may reorder what the search finds.
  const bool is_reordered =
      query.lasting && (query.moment.is_timely || estimates.is_ranking || !query.moment.context.empty());
  if (is_reordered) query.n = std::min(query.n + std::max<size_t>(query.n / 2, 12), Search::kMostWanted);
  Search& search = query.search();
  const bool has_grown = search.want(query.n);
  if (!sweeps_everything(search)) {
    if (2 * search.pool.size() < std::min(search.capacity(), search.space.codes.size()) &&
        (search.pool.size() == 0 || !search.filter))
      open_pool(search, query.moment.user, query.item);
    const auto beyond = static_cast<size_t>(search.config.beam_width);
    const size_t hops = 1 + static_cast<size_t>(search.config.max_hops) + query.n / kExpandedTogether;
    Walk(search).explore(query.n, beyond, has_grown ? kThoroughHops * query.n : hops);
  }
  query.threshold = search.best(query.n, &found);
}

}  // namespace pyrec
