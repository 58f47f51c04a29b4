// The first stage of a list. A source offers candidates: a few items that are worth a score.
#pragma once

#include <optional>

#include "model/lasting_score.h"
#include "retrieve/pools.h"
#include "retrieve/search.h"

namespace pyrec {

// Whom or what a list is for.
struct Subject {
  const Moment& moment;        // with a blank user, if there is none
  const Objective& objective;  // what the graph and the cells are searched for
  Pools& pools;                // from which that search resumes
  uint64_t seed = 0;
  float effort = 1;
  Slot item = kNoSlot;                         // that a look-up starts from, in place of the user's clicks
  const LastingScore* lasting = nullptr;       // the objective, if it is a user's
  std::span<const Slot> given = {};            // the caller's own candidates
  const class Interests* interests = nullptr;  // for a diverse slate
};

struct Query : Subject {
  // Resumes the search under this filter, when first called.
  Search& search();

  // Whether tastes lead the score, as in a simulation with no times.
  bool is_led_by_tastes() const { return !moment.is_timely && !moment.estimates->is_ranking && objective.n_queries(); }
  const Model& model() const { return moment.model; }

  const ItemFilter& filter;            // which every candidate must pass
  size_t n;                            // how many of the best are wanted
  float floor = kBarred;               // what the best n so far reach, without the ranker, or kBarred
  float freshness = 0;                 // of the newest item that no source has looked at
  std::span<const Slot> offered = {};  // by the sources so far
  std::optional<Search> resumed = {};
  float threshold = kBarred;  // the n-th best objective that the search has found
};

// Every source has this signature. A candidate that it scores has the objective, exactly.
using Source = void(Query& query, Candidates& found);

// Each has a file of its own. A slate asks the first ones, in this order.
#define PYREC_SLATE_SOURCES hot_items, new_items, neighbours, recent_items, graph, cells, liked_items, random_items
Source PYREC_SLATE_SOURCES, scan, interests, most_read, newer_copies, given_items;

// Appends those of the slots that pass the filter.
inline void offer(const Query& query, std::span<const Slot> slots, Candidates& found) {
  for (const Slot slot : slots)
    if (query.filter.allows(slot)) found.push_back(Candidate::unscored(slot));
}

// Gives an empty pool its first candidates.
void open_pool(Search& search, const User& user, Slot item = kNoSlot);
// Scans the likeliest cells for the best n, which lie above the threshold. `queries` has a bit for each to scan for.
void sweep(Search& search, size_t n, float threshold = kBarred, uint32_t queries = ~0u);
// Whether so few items pass the filter that a sweep scans them all. The graph's links lead elsewhere then.
bool sweeps_everything(const Search& search);

}  // namespace pyrec
