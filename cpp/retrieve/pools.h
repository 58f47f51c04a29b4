// A user's pools: one for plain slates, and one for each filter that they have had lately.
#pragma once

#include "index/item_filter.h"
#include "retrieve/pool.h"

namespace pyrec {

class Pools {
 public:
  static constexpr size_t kMostPools = 5;

  std::span<Pool> all() { return pools_; }
  bool any() const { return !pools_.empty(); }
  void clear() { pools_ = Array<Pool>(); }

  // A new one starts as a copy of the plain pool, so it has yet to be brought in line with the filter.
  Pool& for_filter(const ItemFilter& filter);
  // Drops those for which so much has changed that opening them again is quicker.
  void drop_stale();

  size_t bytes() const;
  void transfer(Archive& archive, size_t extent, size_t width, size_t n_tastes);

 private:
  Array<Pool> pools_;
};

}  // namespace pyrec
