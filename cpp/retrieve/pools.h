// A user's pools: one for plain slates, and one for each filter that they have had lately.
#pragma once

#include "index/item_filter.h"
#include "retrieve/pool.h"

namespace pyrec {

class Pools {
 public:
  static constexpr size_t kMostFiltered = 4;

  template <class Action>
  void each(Action action) {
    if (plain.size()) action(plain);
    for (Pool& pool : filtered_)
      if (pool.size()) action(pool);
  }
  bool any() const { return plain.size() || !filtered_.empty(); }
  void clear() {
    plain = {};
    filtered_ = Array<Pool>();
  }

  // Drops pools whose scores have another weight on the taste, or another optimism. With NaN, any optimism will do.
  void keep_if_scored_with(float taste_weight, float optimism) {
    if (taste_weight != taste_weight_ || std::islessgreater(optimism, optimism_)) clear();
    taste_weight_ = taste_weight, optimism_ = optimism;
  }

  // A new one starts as a copy of the plain pool, so it has yet to be brought in line with the filter.
  Pool& for_filter(const ItemFilter& filter);
  // Each pool costs time at each update, so those that have long been passed over are dropped.
  void note_update() {
    if (!filtered_.empty()) drop_idle();
  }

  size_t bytes() const;
  void transfer(Archive& archive, size_t extent, size_t n_tastes);

  Pool plain;

 private:
  void drop_idle();

  Array<Pool> filtered_;
  float taste_weight_ = 1, optimism_ = NAN;
};

}  // namespace pyrec
