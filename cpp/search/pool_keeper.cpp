#include "search/pool_keeper.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr size_t kMaxPool = kMaxRanked - PoolKeeper::kMostOffered;  // a pool and a batch of offers are ranked together
// One in so many of a pool's places may be dropped at once, and may be empty while it counts as full.
constexpr size_t kDroppedShare = 8, kEmptyShare = 6;
static_assert(kDroppedShare > kEmptyShare);

// These are candidates at effort 1, chosen together for the least time at a recall of over 0.9.
constexpr float kPool = 112, kPoolForATaste = 32;       // in a new user's pool, and for each extra taste
constexpr float kSettled = 64, kSettledShare = 0.5f;    // scored exactly for one slate, at most; and of a larger pool
constexpr float kReach = 2.2f;                          // deviations within which an estimate may belong in the slate
constexpr float kReachKept = 0.7f, kLeastReach = 0.5f;  // how it shrinks while too many do

constexpr size_t kFewTastes = 3;
constexpr size_t kSmallestPool = 32, kPoolStep = 16, kGrowthStep = 48;  // candidates: few sizes need few allocations
constexpr size_t kMostGrowth = 4;        // times a new user's pool, for the items that a user has met
constexpr size_t kStarvedShare = 32;     // a taste with less than one in so many candidates goes back to its anchor
constexpr size_t kExpansionPeriod = 32;  // steps until a candidate's links are followed again
// The most that one update adds to a taste's staleness. A long move is toward a click, whose links lead the way.
constexpr float kLongestMove = 0.06f;

// In a larger catalogue, more items lie as near, and the same recall takes more effort.
float for_catalogue(const Scorer& scorer, float effort) {
  const auto n_items = static_cast<float>(scorer.codes().size());
  return n_items > kUsualItems ? effort * std::sqrt(std::sqrt(n_items / kUsualItems)) : effort;
}

}  // namespace

PoolKeeper::PoolKeeper(const Scorer& scorer, float effort, Pool& pool, size_t capacity)
    : scorer_(scorer), effort_(for_catalogue(scorer, effort)), pool_(pool), capacity_(std::min(capacity, kMaxPool)) {
  while (pool_.size() > capacity_) pool_.erase(pool_.worst());
  pool_.reserve(std::min(capacity_, scorer.codes().size()));
}

size_t PoolKeeper::extra_tastes(const Scorer& scorer) {
  return scorer.n_tastes() - std::min(scorer.n_tastes(), kFewTastes);
}

// Each showing lowers an item's score a little, so the items that a user has seen gather just below their slate and
// need room of their own. Scores lie ever closer on later pages, which need room too.
size_t PoolKeeper::usual_capacity(const Scorer& scorer, float effort, const Pool& pool) {
  const float wanted =
      (kPool + kPoolForATaste * static_cast<float>(extra_tastes(scorer))) * for_catalogue(scorer, effort);
  const size_t fresh = std::max(
      {static_cast<size_t>(wanted) / kPoolStep * kPoolStep, kSmallestPool, Pool::kForAPlace * pool.longest_slate});
  const size_t met = (scorer.n_met() + pool.used_up) / kGrowthStep * kGrowthStep;
  return std::min(fresh + std::min(met, kMostGrowth * fresh), kMaxPool);
}

// A pool that lacks only a few candidates, as after a click, still keeps out what is worse than all of them.
bool PoolKeeper::has_room() const {
  return pool_.size() + capacity_ / kEmptyShare < capacity_ || scorer_.codes().size() <= capacity_;
}

void PoolKeeper::admit(std::span<const Candidate> candidates) {
  const size_t n = pool_.size(), total = n + candidates.size();
  Scratch<float, 512> scores(total);
  Scratch<uint32_t, 512> places(total + kSpare);
  std::ranges::transform(candidates, std::ranges::copy(pool_.scores, scores.begin()).out, &Candidate::score);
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
    pool_.resize(n + n_winners - n_places);
    std::iota(&places[n_places], &places[n_winners], static_cast<uint32_t>(n));
  }
  for (size_t i = 0; i < n_winners; ++i) pool_.set(places[i], candidates[winners[i]]);
  for (size_t i = n_places; i > n_winners; --i) pool_.erase(places[i - 1]);
}

void PoolKeeper::reconsider(std::span<const Slot> slots) {
  if (scorer_.n_tastes() == 0) return;
  Scratch<Candidate> candidates(slots.size());
  scorer_.score(slots, candidates.data());
  for (Candidate& candidate : candidates) {
    candidate.variance = Scorer::kLeastVariance;  // what users share may change before the next slate
    if (const size_t index = pool_.find(candidate.slot); index < pool_.size()) {
      candidate.mark.set_expanded(pool_.marks[index].expanded());
      candidate.score == kBarred ? pool_.erase(index) : pool_.set(index, candidate);
    } else if (candidate.score > floor()) {
      pool_.size() < capacity_ || has_room() ? pool_.push(candidate) : pool_.set(pool_.worst(), candidate);
      pool_.all_fit = false;
    }
  }
}

void PoolKeeper::apply(const ItemFilter& filter) {
  const bool all_fit = pool_.all_fit && pool_.since == filter.since() && pool_.until <= filter.until();
  size_t used_up = pool_.used_up;
  for (size_t i = all_fit && filter.excluded().empty() ? 0 : pool_.size(); i--;) {
    const bool is_excluded = filter.excludes(pool_.slots[i]);
    used_up += is_excluded;
    if (is_excluded || !(all_fit || filter.fits(pool_.slots[i]))) pool_.erase(i);
  }
  // Once exclusions have taken the whole pool, there is no telling how deep they go.
  if (pool_.size() == 0 && used_up) used_up = filter.excluded().size();
  pool_.used_up = static_cast<uint16_t>(std::min({used_up, filter.excluded().size(), kMaxPool}));
  std::ranges::copy(filter.released_after(pool_.until), std::back_inserter(pool_.excluded));
  std::erase_if(pool_.excluded, [&](Slot slot) { return !filter.allows(slot); });
  if (!pool_.excluded.empty()) reconsider(pool_.excluded);
  pool_.excluded.assign(filter.excluded().begin(), filter.excluded().end());
  pool_.since = filter.since();
  pool_.until = filter.until();
  pool_.all_fit = true;
}

// Estimates what an update added to each candidate's score, and the variance of that estimate.
void PoolKeeper::estimate_gains(const TasteChange& change, std::span<float> gains, std::span<float> doubts) {
  const size_t n = pool_.size();
  if (scorer_.n_tastes() == 1) {
    std::ranges::fill(doubts, scorer_.estimate_gains(change, 0, pool_.slots, gains.data()));
    return;
  }
  Scratch<uint32_t, 512> members(n + kSpare), slots(n);
  Scratch<float, 512> own_gains(n);
  std::ranges::fill(gains, 0);
  std::ranges::fill(doubts, Scorer::kLeastVariance);
  for (uint8_t taste = 0; taste < scorer_.n_tastes(); ++taste) {
    const bool has_turn = (scorer_.step() + taste) % 2 == 0;
    if (!change.moved(taste) && !has_turn) continue;
    const size_t count = kernels().matching(pool_.mark_bytes(), n, Mark::kTasteBits, taste, members.data());
    if (count * kStarvedShare < n && has_turn) pool_.due |= static_cast<uint8_t>(1 << taste);
    if (!change.moved(taste)) continue;
    for (size_t i = 0; i < count; ++i) slots[i] = pool_.slots[members[i]];
    const float variance = scorer_.estimate_gains(change, taste, slots.first(count), own_gains.data());
    for (size_t i = 0; i < count; ++i) {
      gains[members[i]] = own_gains[i];
      doubts[members[i]] = variance;
    }
  }
}

void PoolKeeper::forget_replaced_tastes(const TasteChange& change) {
  for (size_t i = pool_.size(); i--;)
    if (change.shifts[pool_.marks[i].taste()].replaced) pool_.erase(i);
  for (size_t taste = 0; taste < scorer_.n_tastes(); ++taste)
    if (change.shifts[taste].replaced) pool_.swept[taste] = {};
}

void PoolKeeper::follow(const TasteChange& change, const Feedback& feedback) {
  if (change.has_new_taste()) {
    if (!extra_tastes(scorer_)) return pool_.clear();  // the next slate starts afresh, which is quick for a few tastes
    forget_replaced_tastes(change);
  }
  const size_t n = pool_.size();
  Scratch<float, 512> gains(n), doubts(n);
  estimate_gains(change, gains, doubts);
  scorer_.apply_gains(change, gains, doubts.data(), pool_.marks.data(), pool_.scores.data(), pool_.variances.data());
  // What a candidate's links led to was judged by an older taste and a higher floor, so each gets its turn again.
  for (size_t i = scorer_.step() % kExpansionPeriod; i < n; i += kExpansionPeriod) pool_.marks[i].set_expanded(false);

  for (size_t taste = 0; taste < scorer_.n_tastes(); ++taste)
    pool_.swept[taste].moved =
        std::min(pool_.swept[taste].moved + std::min(change.shifts[taste].length, kLongestMove), Swept::kFarthest);

  reconsider(feedback.slate);
  if (feedback.any_click()) {  // the taste moved toward this item, so its neighbours gained most
    pool_.anchors[change.clicked_taste] = feedback.last_click();
    pool_.due |= static_cast<uint8_t>(1 << change.clicked_taste);
  }
  if (scorer_.allows_repeats()) reconsider_repeats();
}

// Clicked items drop out of the pool. This brings them back when their situation changes for the better.
void PoolKeeper::reconsider_repeats() {
  Scorer::DueRepeats due = scorer_.due_repeats();
  if (!due.of_history.empty()) reconsider(due.of_history);
  size_t n = due.n_timely;
  for (size_t i = due.n_timely; i < due.n; ++i)
    if (pool_.find(due.slots[i]) == pool_.size()) due.slots[n++] = due.slots[i];
  reconsider({due.slots.data(), n});
}

void PoolKeeper::settle(std::span<const uint32_t> indices) {
  Scratch<Slot, 128> slots(indices.size());
  Scratch<Candidate, 128> candidates(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = pool_.slots[indices[i]];
  scorer_.score(slots, candidates.data());
  for (size_t i = 0; i < indices.size(); ++i) {
    candidates[i].mark.set_expanded(pool_.marks[indices[i]].expanded());
    pool_.set(indices[i], candidates[i]);
  }
}

size_t PoolKeeper::best(size_t k, const float* bonus, uint32_t* indices) {
  const size_t n = pool_.size();
  k = std::min(k, n);
  if (k == 0) return 0;
  Scratch<float, 512> boosted(bonus ? n : 0);
  Scratch<uint32_t, 512> doubtful(n + kSpare);
  Scratch<uint32_t> ranked(std::min(k + 2, n));  // the ranking is coarse, so the runners-up may be better
  const float* values = bonus ? boosted.data() : pool_.scores.data();
  float reach = kReach * std::sqrt(std::sqrt(effort_));
  size_t budget = k + static_cast<size_t>(kSettled * effort_ +
                                          kSettledShare * std::max(static_cast<float>(n) - kPool * effort_, 0.0f));
  for (size_t count = 1; count;) {
    for (size_t i = 0; i < boosted.size(); ++i) boosted[i] = pool_.scores[i] + bonus[i];
    kernels().largest(values, n, ranked.size(), ranked.data());
    const float bar = std::max(values[ranked[k - 1]], -1e9f);
    // Where many candidates all but tie, which of them wins matters little.
    while ((count = kernels().contenders(values, pool_.variances.data(), n, reach, bar - 1e-3f, doubtful.data())) >
               budget &&
           reach > 0)
      reach = reach > kLeastReach && budget ? kReachKept * reach : 0;
    budget -= std::min(count, budget);
    settle(doubtful.first(count));
  }
  const auto better = [&](uint32_t a, uint32_t b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  };
  if (!std::ranges::is_sorted(ranked, better)) std::ranges::sort(ranked, better);
  std::ranges::copy(ranked.first(k), indices);
  while (k && values[indices[k - 1]] == kBarred) --k;
  return k;
}

float PoolKeeper::bar(size_t k) {
  Scratch<uint32_t> picks(k);
  return best(k, nullptr, picks.data()) == k ? pool_.scores[picks.back()] : kBarred;
}

bool PoolKeeper::trusts(float score) const {
  return pool_.size() >= scorer_.codes().size() ||
         2 * static_cast<size_t>(std::ranges::count_if(pool_.scores, [score](float other) { return other > score; })) <
             pool_.size();
}

}  // namespace pyrec
