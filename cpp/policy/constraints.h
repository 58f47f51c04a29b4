// Which items may be in a slate.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "index/labels.h"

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

class Constraints {
 public:
  // `excluded` is sorted.
  Constraints(const Labels& labels, const Filter& filter, std::span<const Slot> excluded)
      : labels_(labels), excluded_(excluded), max_per_tag_(filter.max_per_tag) {
    if (filter.active()) test_.emplace(labels, filter);
  }

  bool allows(Slot slot) const { return (!test_ || (*test_)(slot)) && !std::ranges::binary_search(excluded_, slot); }
  TagCap tag_cap() const { return {labels_, max_per_tag_}; }

  bool any() const { return test_ || !excluded_.empty(); }
  bool has_filter() const { return test_.has_value(); }
  bool has_tag_cap() const { return max_per_tag_; }
  size_t n_excluded() const { return excluded_.size(); }

 private:
  const Labels& labels_;
  std::span<const Slot> excluded_;
  size_t max_per_tag_;
  std::optional<Labels::Test> test_;
};

}  // namespace pyrec
