// One scan of signs for one taste.
#pragma once

#include <vector>

#include "search/pool_keeper.h"

namespace pyrec {

class SignScan {
 public:
  // `filter` may be null, and `bar` kBarred.
  SignScan(const PoolKeeper& keeper, const Space& space, const ItemFilter* filter, size_t taste, size_t k, float bar);

  // The items that may be among the best k, but for those that the pool has for this taste, each with a score that it
  // is unlikely to exceed. It looks in the likeliest cells, or if `whole`, at every item that fits the filter.
  std::vector<Candidate> find(bool whole);

 private:
  void scan_fitting();
  bool scan_cells();
  void scan_cell(const ScanQuery& query, const Cells::Prospect& prospect);
  bool holds_its_share(std::span<const Cells::Prospect> prospects) const;
  bool may_fit(size_t cell) const;
  void add(std::span<const Candidate> candidates);
  void trim();

  const Scorer& scorer_;
  const Space& space_;
  const ItemFilter* filter_;
  size_t taste_;
  float bar_;
  float care_;   // 1 for a usual slate at effort 1
  float reach_;  // deviations by which an estimate may fall short
  size_t most_;
  SlotSet pooled_;
  float least_;  // the bar, until too many have passed it
  std::vector<Candidate> found_;
};

}  // namespace pyrec
