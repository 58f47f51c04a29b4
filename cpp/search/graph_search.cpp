#include "search/graph_search.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/scratch.h"

namespace pyrec {
namespace {

// Candidates whose links are fetched at once, so that their cache misses overlap, and the items that they can offer.
constexpr size_t kExpandedTogether = 8, kOfferedTogether = (kExpandedTogether + 1) * Graph::kDegree;
static_assert(kOfferedTogether <= PoolKeeper::kMostOffered);
constexpr size_t kEntryPoints = 512;  // items from which a search opens, so that one is near any subject

// These are candidates at effort 1, chosen together with the pool's size.
constexpr float kFrontier = 8;         // beyond the slate, whose links are followed
constexpr float kExpansions = 5;       // whose links one slate follows, at most
constexpr float kOpeningDepth = 32;    // whose links an opening search follows
constexpr float kForATaste = 0.3f;     // the share that each extra taste adds to the first two
constexpr size_t kThoroughRounds = 8;  // expansions for each leader, which bounds a search that never settles

}  // namespace

// Before a batch of offers: counts the pool as visited, and forgets the rest if there is too much of it.
void GraphSearch::mark_pool_visited() {
  if (looks_ < next_reset_) return;
  visited_.reset(keeper_.capacity(), scorer_.step() + looks_);
  next_reset_ = looks_ + visited_.room();
  const Slot* slots = pool_.slots.data();
  const Mark* marks = pool_.marks.data();
  for (size_t i = 0, n = pool_.size(); i < n; ++i) visited_.add(slots[i], marks[i].taste());
}

// Writes the slots that this taste has not looked at yet, and starts fetching their signs. Returns how many.
size_t GraphSearch::unvisited(size_t taste, std::span<const Slot> slots, Slot* kept) {
  size_t n = 0;
  const bool has_labels = filter_ && filter_->has_labels();
  for (const Slot slot : slots) {
    if (has_labels && !filter_->fits(slot)) continue;
    codes_.fetch_head(slot);  // those in the pool are needed too, by the update
    kept[n] = slot;
    n += visited_.add(slot, taste);
  }
  looks_ += n;
  return n;
}

// Estimates the items from their signs and admits those that may belong in the pool. Returns the best new score.
float GraphSearch::offer(const Scorer::Estimator& estimator, std::span<const Slot> slots) {
  const float least = keeper_.floor();
  const size_t taste = estimator.taste();
  const bool exact = estimator.is_exact();
  Candidate candidates[kOfferedTogether];
  size_t passed = estimator(slots, least, candidates);

  if (filter_ && !filter_->excluded().empty())
    passed -= std::ranges::remove_if(candidates, candidates + passed, [this](const Candidate& candidate) {
                return filter_->excludes(candidate.slot);
              }).size();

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
  keeper_.admit({candidates, passed});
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
  Scratch<uint32_t, 256> leaders(std::min(k + beyond, keeper_.capacity()));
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
  const float breadth = 1 + kForATaste * static_cast<float>(PoolKeeper::extra_tastes(scorer_));
  // The frontier that more effort adds is explored until it stays the same, as the slate is.
  const auto frontier = static_cast<size_t>(kFrontier * breadth * keeper_.effort()),
             usual = std::min(frontier, static_cast<size_t>(kFrontier * breadth));
  const size_t budget = 1 + static_cast<size_t>(kExpansions * breadth * keeper_.effort()) + k / kExpandedTogether;
  explore(k + frontier - usual, usual, thorough ? kThoroughRounds * k : budget);
}

void GraphSearch::open(std::span<const Slot> clicked) {
  const size_t depth = 1 + static_cast<size_t>(kOpeningDepth * keeper_.effort());
  std::vector<Slot> starts = entry_points(codes_.size(), clicked.empty() ? kEntryPoints : 0);
  for (const Slot item : clicked) starts.insert(starts.end(), graph_.links(item).begin(), graph_.links(item).end());
  offer_to_all_tastes(starts);
  explore(depth, 0, kThoroughRounds * depth);
  // If the worst candidate is far from its taste, the links may have led to the wrong part of the graph.
  const auto is_close = [&](size_t index) { return scorer_.is_close(pool_.marks[index].taste(), pool_.slots[index]); };
  if (!clicked.empty() && (keeper_.has_room() || !is_close(pool_.worst()))) {
    offer_to_all_tastes(entry_points(codes_.size(), kEntryPoints));
    explore(depth, 0, kThoroughRounds * depth);
  }
  if (keeper_.has_room()) offer_to_all_tastes(entry_points(codes_.size(), codes_.size()));  // most slots are free
}

}  // namespace pyrec
