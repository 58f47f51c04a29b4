// The search that resumes. A user's pool outlives each slate: an update shifts its estimates, and the next slate
// scores only the doubtful leaders exactly and follows the links of only the new ones.
#pragma once

#include <span>

#include "model/scorer.h"
#include "search/pool.h"
#include "search/visited.h"

namespace pyrec {

class GraphSearch {
 public:
  // `effort` is the user's dial, which scales the pool and the work.
  GraphSearch(const Scorer& scorer, const Graph& graph, float effort, Pool& pool, size_t capacity);
  GraphSearch(const Scorer& scorer, const Graph& graph, float effort, Pool& pool)
      : GraphSearch(scorer, graph, effort, pool, usual_capacity(scorer, effort)) {}

  static size_t usual_capacity(const Scorer& scorer, float effort);

  // Fills an empty pool: from the user's own items, or from all over the graph if those lead nowhere.
  void open();
  // Carries the pool through an update.
  void follow(const TasteChange& change, const Feedback& feedback);
  // Looks again at items whose score may have changed by any amount.
  void reconsider(std::span<const Slot> slots);
  // Follows the links of the leaders for a slate of k > 0: of a few, or if `thorough`, until the best k stay the same.
  void advance(size_t k, bool thorough);

  // Writes the pool indices of the k best by exact score plus `bonus` (null for none), best first. Returns how many.
  size_t best(size_t k, const float* bonus, uint32_t* indices);

  // Whether a score lies well clear of the bottom of the pool, below which anything may have been missed.
  bool trusts(float score) const;

 private:
  bool has_room() const;
  void explore(size_t k, size_t beyond, size_t budget);
  void mark_pool_visited();
  void admit(std::span<const Candidate> candidates);
  size_t unvisited(size_t taste, std::span<const Slot> slots, Slot* kept);
  float offer(const Scorer::Estimator& estimator, std::span<const Slot> slots);
  void offer_to_all_tastes(std::span<const Slot> slots);
  float expand(std::span<const uint32_t> indices);
  void estimate_gains(const TasteChange& change, std::span<float> gains, std::span<float> doubts);
  void settle(std::span<const uint32_t> indices);
  void reconsider_repeats();

  const Scorer& scorer_;
  const Codes& codes_;
  const Graph& graph_;
  float effort_;
  Pool& pool_;
  size_t capacity_;
  size_t looks_ = 0, next_reset_ = 0;  // in items offered
  Visited visited_;
};

}  // namespace pyrec
