// Which items may be in a slate.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_map>

#include "index/item_filter.h"

namespace pyrec {

// Counts the tags of a slate as it fills.
class TagCap {
 public:
  TagCap(const Labels& labels, size_t cap) : labels_(labels), cap_(cap) {}

  bool has_room(Slot slot) const {
    return !cap_ || std::ranges::none_of(labels_.tags(slot), [this](const std::string& tag) {
      const auto found = counts_.find(tag);
      return found != counts_.end() && found->second >= cap_;
    });
  }

  bool take(Slot slot) {
    if (!cap_) return true;
    if (!has_room(slot)) return false;
    for (const std::string& tag : labels_.tags(slot)) ++counts_[tag];
    return true;
  }

 private:
  const Labels& labels_;
  size_t cap_;
  std::unordered_map<std::string_view, size_t> counts_;
};

class Constraints : public ItemFilter {
 public:
  Constraints(const Labels& labels, size_t n_items, const Filter& filter, std::span<const Slot> excluded)
      : ItemFilter(labels, n_items, filter, excluded), labels_(labels), max_per_tag_(filter.max_per_tag) {}

  TagCap tag_cap() const { return {labels_, max_per_tag_}; }
  bool has_tag_cap() const { return max_per_tag_; }

 private:
  const Labels& labels_;
  size_t max_per_tag_;
};

}  // namespace pyrec
