// Which items may be in a slate: each by itself, and beside the others.
#pragma once

#include "index/item_filter.h"
#include "policy/quota.h"

namespace pyrec {

class Constraints : public ItemFilter {
 public:
  Constraints(const Catalogue& catalogue, Filter filter, std::span<const Slot> excluded, Quota quota)
      : ItemFilter(catalogue, std::move(filter), excluded), quota_(std::move(quota)) {}

  // The same, for items that also have one of the `needed` tags, if any are given, and none of the `barred`.
  Constraints narrowed(const Tags& needed, const Tags& barred, Quota quota) const {
    Filter filter = filter_;
    if (!needed.empty()) filter.needed.push_back(needed);
    filter.barred.insert(filter.barred.end(), barred.begin(), barred.end());
    return {catalogue_, std::move(filter), excluded(), std::move(quota)};
  }

  // As it stands before the first pick.
  const Quota& quota() const { return quota_; }

 private:
  Quota quota_;
};

}  // namespace pyrec
