// The source for a taste that is running dry: a scan of signs, over the likeliest cells or over all that a narrow
// filter passes. It costs several steps, so it runs only when a walk is likely to have missed something.
#pragma once

#include "search/pool_keeper.h"

namespace pyrec {

class Sweep {
 public:
  // `filter` may be null.
  Sweep(PoolKeeper& keeper, const Space& space, const ItemFilter* filter);

  // Whether so few items pass that it scans them all. The graph is of no use then, as its links lead elsewhere.
  bool is_whole() const { return is_whole_; }

  // Sweeps for every taste, so that the pool holds the best k.
  void run(size_t k) { run(k, kBarred, (1u << scorer_.n_tastes()) - 1); }
  // The same for the tastes that need it, given the score that a slate of k calls for. Returns whether any did.
  bool run_if_dry(size_t k, float bar);

 private:
  void run(size_t k, float bar, uint32_t tastes);
  bool run_ahead_of_pages(size_t k, float bar);
  float staleness_allowed() const;
  float dryness(size_t taste, float bar) const;
  void admit(std::span<const Candidate> items);

  PoolKeeper& keeper_;
  const Scorer& scorer_;
  Pool& pool_;
  const Space& space_;
  const ItemFilter* filter_;
  bool is_whole_;
};

}  // namespace pyrec
