// The items that have any of some tags.
#pragma once

#include "index/labels.h"

namespace pyrec {

// A view of the labels and of the tags' names.
class TagSet {
 public:
  TagSet(const Labels& labels, const Tags& tags);

  bool holds(Slot slot) const {
    bool found = false;
    for (const TaggedItems* tag : common_) found |= tag->bit(slot);
    return found || (rare_hint_ && labels_->hint(slot) & rare_hint_ && has_rare_tag(slot));
  }
  // An item counts once for each of the tags that it has.
  size_t most_items() const { return most_items_; }
  std::vector<Slot> items() const;
  // The same for the same tags, in any order.
  uint64_t key() const { return key_; }

 private:
  bool has_rare_tag(Slot slot) const;

  const Labels* labels_;
  std::vector<const TaggedItems*> common_, rare_;
  std::vector<std::string_view> rare_names_;  // sorted
  uint64_t rare_hint_ = 0, key_ = 0;
  size_t most_items_ = 0;
};

}  // namespace pyrec
