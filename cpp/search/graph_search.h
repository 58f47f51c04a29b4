// The source that walks the graph. It resumes from the pool, and follows the links of only the new leaders.
#pragma once

#include <span>

#include "search/pool_keeper.h"
#include "search/visited.h"

namespace pyrec {

class GraphSearch {
 public:
  // `filter` may be null. Nothing else may add to the pool between two calls.
  GraphSearch(PoolKeeper& keeper, const Graph& graph, const ItemFilter* filter)
      : keeper_(keeper),
        scorer_(keeper.scorer()),
        codes_(scorer_.codes()),
        graph_(graph),
        filter_(filter),
        pool_(keeper.pool()) {}

  // Fills the pool: from the user's own items, or from all over the graph if those lead nowhere.
  void open(std::span<const Slot> clicked);
  // Follows the links of the leaders for a slate of k > 0: of a few, or if `thorough`, until the best k stay the same.
  void advance(size_t k, bool thorough);

 private:
  void explore(size_t k, size_t beyond, size_t budget);
  void mark_pool_visited();
  size_t unvisited(size_t taste, std::span<const Slot> slots, Slot* kept);
  float offer(const Scorer::Estimator& estimator, std::span<const Slot> slots);
  void offer_to_all_tastes(std::span<const Slot> slots);
  float expand(std::span<const uint32_t> indices);

  PoolKeeper& keeper_;
  const Scorer& scorer_;
  const Codes& codes_;
  const Graph& graph_;
  const ItemFilter* filter_;
  Pool& pool_;
  size_t looks_ = 0, next_reset_ = 0;  // in items offered
  Visited visited_;
};

}  // namespace pyrec
