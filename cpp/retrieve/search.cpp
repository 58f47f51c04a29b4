#include "retrieve/search.h"

#include <numeric>

namespace pyrec {
namespace {

constexpr size_t kMaxPool = kMaxRanked - Search::kMostOffered;  // a pool and a batch of offers are ranked together
// One in so many of a pool's places may be dropped at once, and may be empty while it counts as full.
constexpr size_t kDroppedShare = 8, kEmptyShare = 6;
constexpr float kPoolForAQuery = 0.31f;  // of the usual size, so it grows from the fourth on
constexpr float kPoolForAPlace = 4;      // candidates, in a long slate
constexpr size_t kMostGrowth = 4;        // times the usual size, for the items that a user has met
constexpr size_t kPoolStep = 16;         // candidates: few sizes need few allocations

}  // namespace

Search::Search(const Space& space, const Objective& objective, Pool& pool, float effort, size_t n_met)
    : space(space), objective(objective), pool(pool), config(effort, space.codes.size()), n_met_(n_met) {
  resize();
}

void Search::resize() {
  const float for_queries = std::max(1.0f, kPoolForAQuery * static_cast<float>(objective.n_queries()));
  const float for_depth = config.pool_size / 2 + kPoolForAPlace * pool.depth;
  const size_t fresh =
      std::max(static_cast<size_t>(std::max(config.pool_size * for_queries, for_depth)), 2 * kPoolStep);
  const size_t used = std::min(n_met_ + pool.n_excluded, kMostGrowth * fresh);
  capacity_ = std::min(fresh / kPoolStep * kPoolStep + used / (3 * kPoolStep) * (3 * kPoolStep), kMaxPool);
  while (pool.size() > capacity_) pool.erase(pool.worst());
  pool.reserve(std::min(capacity_, space.codes.size()));
}

bool Search::want(size_t n) {
  const size_t before = capacity_;
  pool.depth = static_cast<uint16_t>(std::max<size_t>(n, pool.depth * 7 / 8));
  resize();
  if (capacity_ > before) pool.look_again();
  return capacity_ > before;
}

// A pool that lacks only a few candidates, as after a click, still keeps out what is worse than all of them.
bool Search::has_room() const {
  return pool.size() + capacity_ / kEmptyShare < capacity_ || space.codes.size() <= capacity_;
}

void Search::admit(std::span<const Candidate> candidates) {
  const size_t n = pool.size(), total = n + candidates.size();
  Scratch<float, 512> scores(total);
  Scratch<uint32_t, 512> places(total + kSpare);
  std::ranges::transform(candidates, std::ranges::copy(pool.scores, scores.begin()).out, &Candidate::score);
  size_t n_places = 0;
  if (total > capacity_) {
    // Dropping a few more than needed is quicker, and leaves room for the next ones.
    const size_t excess = total - capacity_;
    for (const uint32_t loser : places.first(
             kernels().trailing(scores.data(), total, excess, excess + capacity_ / kDroppedShare, places.data()))) {
      n_places += loser < n;
      scores[loser] = kBarred;
    }
  }

  uint32_t winners[kMostOffered];
  size_t n_winners = 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    winners[n_winners] = i;
    n_winners += scores[n + i] != kBarred;
  }
  if (n_winners > n_places) {
    pool.resize(n + n_winners - n_places);
    std::iota(&places[n_places], &places[n_winners], static_cast<uint32_t>(n));
  }
  for (size_t i = 0; i < n_winners; ++i) set(places[i], candidates[winners[i]]);
  for (size_t i = n_places; i > n_winners; --i) pool.erase(places[i - 1]);
}

void Search::rescore(std::span<const Slot> slots) {
  if (objective.n_queries() == 0) return;
  Scratch<Candidate> candidates(slots.size());
  objective.score(slots, candidates.data());
  for (Candidate& candidate : candidates) {
    candidate.variance = kLeastVariance;  // what users share may change before the next slate
    if (const size_t index = pool.find(candidate.slot); index < pool.size()) {
      candidate.mark.set_expanded(pool.marks[index].expanded());
      candidate.score == kBarred ? pool.erase(index) : set(index, candidate);
    } else if (candidate.score > floor()) {
      const bool grows = pool.size() < capacity_ || has_room();
      pool.resize(pool.size() + grows);
      set(grows ? pool.size() - 1 : pool.worst(), candidate);
      pool.all_fit = false;
    }
  }
}

void Search::apply(const ItemFilter& given) {
  if (!given.any() && pool.excluded.empty()) return;
  filter = &given;
  const bool all_fit =
      !given.has_labels() || (pool.all_fit && pool.since == given.since() && pool.until <= given.until());
  size_t n_excluded = pool.n_excluded;
  for (size_t i = all_fit && given.excluded().empty() ? 0 : pool.size(); i--;) {
    const bool is_excluded = given.excludes(pool.slots[i]);
    n_excluded += is_excluded;
    if (is_excluded || !(all_fit || given.fits(pool.slots[i]))) pool.erase(i);
  }
  // Once exclusions have taken the whole pool, there is no telling how deep they go.
  if (pool.size() == 0 && n_excluded) n_excluded = given.excluded().size();
  pool.n_excluded = static_cast<uint16_t>(std::min({n_excluded, given.excluded().size(), kMaxPool}));
  if (given.has_labels()) std::ranges::copy(given.released_after(pool.until), std::back_inserter(pool.excluded));
  std::erase_if(pool.excluded, [&](Slot slot) { return !given.allows(slot); });
  if (!pool.excluded.empty()) rescore(pool.excluded);
  pool.excluded.assign(given.excluded().begin(), given.excluded().end());
  pool.since = given.since();
  pool.until = given.until();
  pool.all_fit = true;
  resize();
}

void Search::rerank(std::span<const uint32_t> indices) {
  Scratch<Slot, 128> slots(indices.size());
  Scratch<Candidate, 128> candidates(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = pool.slots[indices[i]];
  objective.score(slots, candidates.data());
  float *scores = pool.scores.data(), *variances = pool.variances.data();
  Mark* marks = pool.marks.data();
  for (const Candidate* exact = candidates.data(); const uint32_t index : indices) {
    Mark mark = exact->mark;
    mark.set_expanded(marks[index].expanded());
    scores[index] = exact++->score, variances[index] = 0, marks[index] = mark;
  }
}

float Search::best(size_t n, Candidates* found) {
  const size_t size = pool.size(), count = std::min(n, size);
  if (count == 0) return kBarred;
  Scratch<uint32_t, 512> doubtful(size + kSpare);
  Scratch<uint32_t> ranked(std::min(count + 2, size));  // the ranking is coarse, so the runners-up may be better
  const float* scores = pool.scores.data();
  float bound = config.error_bound;
  auto budget = count + static_cast<size_t>(config.max_reranked / config.pool_size * static_cast<float>(capacity_));
  for (size_t n_doubtful = 1; n_doubtful;) {
    kernels().largest(scores, size, ranked.size(), ranked.data());
    const float threshold = std::max(scores[ranked[count - 1]], -1e9f) - 1e-3f;
    // Where many candidates all but tie, which of them wins matters little.
    while ((n_doubtful = kernels().contenders(scores, pool.variances.data(), size, bound, threshold, doubtful.data())) >
               budget &&
           bound > 0)
      bound = bound > 0.5f && budget ? 0.7f * bound : 0;
    budget -= std::min(n_doubtful, budget);
    if (n_doubtful) rerank(doubtful.first(n_doubtful));
  }

  const auto is_better = [&](uint32_t a, uint32_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  };
  if (!std::ranges::is_sorted(ranked, is_better)) std::ranges::sort(ranked, is_better);
  for (const uint32_t i : ranked.first(found ? count : 0))
    found->push_back({pool.slots[i], scores[i], 0, pool.marks[i]});
  return count == n ? scores[ranked[n - 1]] : kBarred;
}

// An estimate that has passed a threshold has less of its error left.
Estimator::Estimator(const Objective& objective, size_t query)
    : objective_(objective),
      query_(query),
      coarse_(objective.query(query), objective.codes().width(), 1),
      variance_(0.7f * objective.slope() * objective.slope() * coarse_.variance()) {}

size_t Estimator::operator()(std::span<const Slot> slots, float least, Candidate* __restrict candidates) const {
  int32_t sums[Search::kMostOffered];
  objective_.codes().sign_sums(coarse_, slots, sums);
  // Narrow vectors are cheap to score, and their signs say too little, so the estimate only picks what to score.
  const bool is_narrow = objective_.codes().width() == kBlock;
  const float slope = objective_.slope() * coarse_.slope();
  const float offset = objective_.value_at(query_, coarse_.offset() + (is_narrow ? std::sqrt(coarse_.variance()) : 0));
  const Prior prior = objective_.prior;
  const float variance = variance_;
  const Mark mark(query_);
  size_t passed = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const float value = slope * static_cast<float>(sums[i]) + offset + prior(slots[i]);
    candidates[passed] = {slots[i], value, variance, mark};
    passed += value > least;
  }
  for (Candidate& candidate : std::span(candidates, is_narrow ? passed : 0)) objective_.codes().fetch(candidate.slot);
  for (Candidate& candidate : std::span(candidates, is_narrow ? passed : 0)) {
    const float cosine = objective_.codes().cosine(objective_.query(query_), candidate.slot);
    candidate.score = objective_.value_at(query_, cosine) + objective_.prior(candidate.slot);
    candidate.variance = Search::kLeastVariance;
  }
  return passed;
}

}  // namespace pyrec
