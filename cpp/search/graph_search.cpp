#include "search/graph_search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/scratch.h"

namespace pyrec {
namespace {

// Candidates whose links are fetched at once, so that their cache misses overlap, and the items that they can offer.
constexpr size_t kExpandedTogether = 8, kOfferedTogether = (kExpandedTogether + 1) * Graph::kDegree;
static_assert(kOfferedTogether <= Scorer::kMostEstimated);
constexpr size_t kMaxPool = kMaxRanked - kOfferedTogether;  // a pool and a batch of offers are ranked together
// One in so many of a pool's places may be dropped at once, and may be empty while it counts as full.
constexpr size_t kDroppedShare = 8, kEmptyShare = 6;
static_assert(kDroppedShare > kEmptyShare);
constexpr size_t kEntryPoints = 512;  // items from which a search opens, so that one is near any subject

// These are candidates at effort 1, chosen together for the least time at a recall of 0.9.
constexpr float kPool = 112;                            // in a new user's pool
constexpr float kSettled = 64;                          // scored exactly for one slate, at most
constexpr float kFrontier = 10;                         // beyond the slate, whose links are followed
constexpr float kExpansions = 6;                        // whose links one slate follows, at most
constexpr float kOpeningDepth = 48;                     // whose links an opening search follows
constexpr float kReach = 2.2f;                          // deviations within which an estimate may belong in the slate
constexpr float kReachKept = 0.7f, kLeastReach = 0.5f;  // how it shrinks while too many do

constexpr size_t kSmallestPool = 32, kPoolStep = 16, kGrowthStep = 48;  // candidates: few sizes need few allocations
constexpr size_t kMostGrowth = 4;        // times a new user's pool, for the items that a user has met
constexpr size_t kThoroughRounds = 8;    // expansions for each leader, which bounds a search that never settles
constexpr size_t kStarvedShare = 32;     // a taste with less than one in so many candidates goes back to its anchor
constexpr size_t kExpansionPeriod = 32;  // steps until a candidate's links are followed again

}  // namespace

GraphSearch::GraphSearch(const Scorer& scorer, const Graph& graph, float effort, Pool& pool, size_t capacity)
    : scorer_(scorer),
      codes_(scorer.codes()),
      graph_(graph),
      effort_(effort),
      pool_(pool),
      capacity_(std::min(capacity, kMaxPool)) {
  while (pool_.size() > capacity_) pool_.erase(pool_.worst());
  pool_.reserve(std::min(capacity_, codes_.size()));
}

// Each showing lowers an item's score a little, so the items that a user has seen gather just below their slate and
// need room of their own.
size_t GraphSearch::usual_capacity(const Scorer& scorer, float effort) {
  const size_t fresh = std::max(static_cast<size_t>(kPool * effort) / kPoolStep * kPoolStep, kSmallestPool);
  const size_t met = scorer.n_met() / kGrowthStep * kGrowthStep;
  return std::min(fresh + std::min(met, kMostGrowth * fresh), kMaxPool);
}

// A pool that lacks only a few candidates, as after a click, still keeps out what is worse than all of them.
bool GraphSearch::has_room() const {
  return pool_.size() + capacity_ / kEmptyShare < capacity_ || codes_.size() <= capacity_;
}

// The candidates must not be in the pool already. If there are too many, the worst of all are dropped.
void GraphSearch::admit(std::span<const Candidate> candidates) {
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
  uint32_t winners[kOfferedTogether];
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

// Before a batch of offers: counts the pool as visited, and forgets the rest if there is too much of it.
void GraphSearch::mark_pool_visited() {
  if (looks_ < next_reset_) return;
  visited_.reset(capacity_, scorer_.step() + looks_);
  next_reset_ = looks_ + visited_.room();
  const Slot* slots = pool_.slots.data();
  const Mark* marks = pool_.marks.data();
  for (size_t i = 0, n = pool_.size(); i < n; ++i) visited_.add(slots[i], marks[i].taste());
}

// Writes the slots that this taste has not looked at yet, and starts fetching their signs. Returns how many.
size_t GraphSearch::unvisited(size_t taste, std::span<const Slot> slots, Slot* kept) {
  size_t n = 0;
  for (const Slot slot : slots) {
    codes_.fetch_head(slot);  // those in the pool are needed too, by the update
    kept[n] = slot;
    n += visited_.add(slot, taste);
  }
  looks_ += n;
  return n;
}

// Estimates the items from their signs and admits those that may belong in the pool. Returns the best new score.
float GraphSearch::offer(const Scorer::Estimator& estimator, std::span<const Slot> slots) {
  const float least = has_room() ? kBarred : pool_.scores[pool_.worst()];
  const size_t taste = estimator.taste();
  const bool exact = estimator.is_exact();
  Candidate candidates[kOfferedTogether];
  size_t passed = estimator(slots, least, candidates);

  // Few of them have a record or are in the pool for another taste, and only those need a closer look.
  uint32_t special[kOfferedTogether];
  size_t n_special = 0;
  const uint32_t others = ((1u << scorer_.n_tastes()) - 1) & ~(1u << taste);
  for (uint32_t i = 0; i < passed; ++i) {
    const Slot slot = candidates[i].slot;
    special[n_special] = i;
    n_special += exact | scorer_.may_have_record(slot) | ((visited_.tastes(slot) & others) != 0);
  }
  for (const uint32_t i : std::span(special, n_special)) scorer_.fetch_record(candidates[i].slot);
  for (const uint32_t i : std::span(special, n_special) | std::views::reverse) {
    Candidate& candidate = candidates[i];
    scorer_.add_record(candidate);
    if (candidate.score > least) {
      const size_t index = pool_.find(candidate.slot);
      if (index == pool_.size()) continue;
      // It may suit this taste better.
      if (pool_.marks[index].taste() != taste && candidate.score > pool_.scores[index]) pool_.set(index, candidate);
    }
    candidate = candidates[--passed];
  }
  float best = kBarred;
  for (const Candidate& candidate : std::span(candidates, passed)) best = std::max(best, candidate.score);
  admit({candidates, passed});
  return best;
}

void GraphSearch::offer_to_all_tastes(std::span<const Slot> slots) {
  for (size_t taste = 0; taste < scorer_.n_tastes(); ++taste) {
    const Scorer::Estimator estimator(scorer_, taste);
    for (size_t at = 0; at < slots.size(); at += kOfferedTogether) {
      mark_pool_visited();
      Slot batch[kOfferedTogether];
      offer(estimator,
            {batch, unvisited(taste, slots.subspan(at, std::min(kOfferedTogether, slots.size() - at)), batch)});
    }
  }
}

void GraphSearch::reconsider(std::span<const Slot> slots) {
  if (scorer_.n_tastes() == 0) return;
  next_reset_ = 0;  // what enters the pool here must count as visited, or an offer could add it again
  Scratch<Candidate> candidates(slots.size());
  scorer_.score(slots, candidates.data());
  for (Candidate& candidate : candidates) {
    candidate.variance = Scorer::kLeastVariance;  // what users share may change before the next slate
    if (const size_t index = pool_.find(candidate.slot); index < pool_.size()) {
      candidate.mark.set_expanded(pool_.marks[index].expanded());
      candidate.score == kBarred ? pool_.erase(index) : pool_.set(index, candidate);
    } else if (candidate.score == kBarred) {
      continue;
    } else if (has_room()) {
      pool_.push(candidate);
    } else if (const size_t worst = pool_.worst(); candidate.score > pool_.scores[worst]) {
      pool_.size() < capacity_ ? pool_.push(candidate) : pool_.set(worst, candidate);
    }
  }
}

// Follows the links of these candidates, and of the anchors that are due. Returns the best new score.
float GraphSearch::expand(std::span<const uint32_t> indices) {
  Slot nodes[kExpandedTogether + kMaxTastes];
  uint8_t tastes[kExpandedTogether + kMaxTastes];
  size_t n = 0;
  for (const uint32_t index : indices) {
    nodes[n] = pool_.slots[index];
    tastes[n++] = pool_.marks[index].taste();
    pool_.marks[index].set_expanded(true);
  }
  for (uint8_t taste = 0, due = std::exchange(pool_.due, 0); taste < scorer_.n_tastes(); ++taste) {
    nodes[n] = pool_.anchors[taste];
    tastes[n] = taste;
    n += due >> taste & 1 && nodes[n] != kNoSlot;
  }
  uint32_t wanted = 0;
  for (size_t i = 0; i < n; ++i) {
    graph_.fetch(nodes[i]);
    wanted |= 1u << tastes[i];
  }
  mark_pool_visited();
  float best = kBarred;
  for (; wanted; wanted &= wanted - 1) {
    const auto taste = static_cast<size_t>(std::countr_zero(wanted));
    const Scorer::Estimator estimator(scorer_, taste);  // while the links arrive
    Slot neighbours[kOfferedTogether];
    size_t count = 0;
    for (size_t i = 0; i < n; ++i)
      if (tastes[i] == taste) count += unvisited(taste, graph_.links(nodes[i]), neighbours + count);
    best = std::max(best, offer(estimator, {neighbours, count}));
  }
  return best;
}

// Follows the links of the best k > 0 candidates and of a few beyond them, until the best k stay the same or `budget`
// candidates have had their turn.
void GraphSearch::explore(size_t k, size_t beyond, size_t budget) {
  Scratch<uint32_t, 256> leaders(std::min(k + beyond, capacity_));
  while (budget) {
    const size_t n = std::min(leaders.size(), pool_.size());
    kernels().largest(pool_.scores.data(), pool_.size(), n, leaders.data());
    const float bar = k <= n ? pool_.scores[leaders[k - 1]] : kBarred;
    size_t waiting = 0;
    for (size_t i = 0; i < n; ++i) {
      leaders[waiting] = leaders[i];
      waiting += !pool_.marks[leaders[i]].expanded();
    }
    if (waiting == 0 && !pool_.due) return;
    const size_t count = std::min({waiting, budget, kExpandedTogether});
    const float best_new = expand(leaders.first(count));
    budget -= count;
    if (count == waiting && best_new <= bar) return;
  }
}

void GraphSearch::advance(size_t k, bool thorough) {
  // The frontier that more effort adds is explored until it stays the same, as the slate is.
  const auto frontier = static_cast<size_t>(kFrontier * effort_),
             usual = std::min(frontier, static_cast<size_t>(kFrontier));
  const size_t budget = 1 + static_cast<size_t>(kExpansions * effort_) + k / kExpandedTogether;
  explore(k + frontier - usual, usual, thorough ? kThoroughRounds * k : budget);
}

void GraphSearch::open() {
  const size_t depth = 1 + static_cast<size_t>(kOpeningDepth * effort_);
  pool_.optimism = scorer_.optimism();
  pool_.taste_weight = scorer_.taste_weight();
  if (scorer_.n_tastes() == 0) return;
  if (codes_.size() <= capacity_) return reconsider(entry_points(codes_.size(), capacity_));

  const std::vector<Slot> clicked = scorer_.clicked_items();
  if (scorer_.allows_repeats()) reconsider(clicked);
  std::vector<Slot> starts = entry_points(codes_.size(), clicked.empty() ? kEntryPoints : 0);
  for (const Slot i : entry_points(clicked.size(), kEntryPoints / Graph::kDegree)) {
    starts.insert(starts.end(), graph_.links(clicked[i]).begin(), graph_.links(clicked[i]).end());
    pool_.anchors[scorer_.match(clicked[i]).taste] = clicked[i];
  }
  offer_to_all_tastes(starts);
  explore(depth, 0, kThoroughRounds * depth);
  // If the worst candidate is far from its taste, the links may have led to the wrong part of the graph.
  const auto is_close = [&](size_t index) { return scorer_.is_close(pool_.marks[index].taste(), pool_.slots[index]); };
  if (!clicked.empty() && (has_room() || !is_close(pool_.worst()))) {
    offer_to_all_tastes(entry_points(codes_.size(), kEntryPoints));
    explore(depth, 0, kThoroughRounds * depth);
  }
  if (has_room()) offer_to_all_tastes(entry_points(codes_.size(), codes_.size()));  // most slots are free
}

// Estimates what an update added to each candidate's score, and the variance of that estimate.
void GraphSearch::estimate_gains(const TasteChange& change, std::span<float> gains, std::span<float> doubts) {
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

void GraphSearch::follow(const TasteChange& change, const Feedback& feedback) {
  if (change.has_new_taste()) return pool_.clear();  // the next slate starts afresh
  const size_t n = pool_.size();
  Scratch<float, 512> gains(n), doubts(n);
  estimate_gains(change, gains, doubts);
  scorer_.apply_gains(change, gains, doubts.data(), pool_.marks.data(), pool_.scores.data(), pool_.variances.data());
  // What a candidate's links led to was judged by an older taste and a higher floor, so each gets its turn again.
  for (size_t i = scorer_.step() % kExpansionPeriod; i < n; i += kExpansionPeriod) pool_.marks[i].set_expanded(false);

  reconsider(feedback.slate);
  if (feedback.any_click()) {  // the taste moved toward this item, so its neighbours gained most
    pool_.anchors[change.clicked_taste] = feedback.last_click();
    pool_.due |= static_cast<uint8_t>(1 << change.clicked_taste);
  }
  if (scorer_.allows_repeats()) reconsider_repeats();
}

// Clicked items drop out of the pool. This brings them back when their situation changes for the better.
void GraphSearch::reconsider_repeats() {
  Scorer::DueRepeats due = scorer_.due_repeats();
  if (!due.of_history.empty()) reconsider(due.of_history);
  size_t n = due.n_timely;
  for (size_t i = due.n_timely; i < due.n; ++i)
    if (pool_.find(due.slots[i]) == pool_.size()) due.slots[n++] = due.slots[i];
  reconsider({due.slots.data(), n});
}

void GraphSearch::settle(std::span<const uint32_t> indices) {
  Scratch<Slot, 128> slots(indices.size());
  Scratch<Candidate, 128> candidates(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = pool_.slots[indices[i]];
  scorer_.score(slots, candidates.data());
  for (size_t i = 0; i < indices.size(); ++i) {
    candidates[i].mark.set_expanded(pool_.marks[indices[i]].expanded());
    pool_.set(indices[i], candidates[i]);
  }
}

size_t GraphSearch::best(size_t k, const float* bonus, uint32_t* indices) {
  const size_t n = pool_.size();
  k = std::min(k, n);
  if (k == 0) return 0;
  Scratch<float, 512> boosted(bonus ? n : 0);
  Scratch<uint32_t, 512> doubtful(n + kSpare);
  Scratch<uint32_t> ranked(std::min(k + 2, n));  // the ranking is coarse, so the runners-up may be better
  const float* values = bonus ? boosted.data() : pool_.scores.data();
  float reach = kReach * std::sqrt(std::sqrt(effort_));
  size_t budget = k + static_cast<size_t>(kSettled * effort_);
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

bool GraphSearch::trusts(float score) const {
  return pool_.size() >= codes_.size() ||
         2 * static_cast<size_t>(std::ranges::count_if(pool_.scores, [score](float other) { return other > score; })) <
             pool_.size();
}

}  // namespace pyrec
