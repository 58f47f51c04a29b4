// Which items one call may return: a test of single items, and a list of them where few pass.
#pragma once

#include <optional>

#include "base/slot_set.h"
#include "index/labels.h"

namespace pyrec {

struct Filter {
  std::optional<Tags> any_of;   // an item needs one of these tags
  std::optional<double> since;  // and a time no earlier than this
  size_t max_per_tag = 0;       // in a slate; 0 for no cap
  bool active() const { return any_of || since || max_per_tag; }
};

class ItemFilter {
 public:
  ItemFilter(const Labels& labels, size_t n_items, const Filter& filter, std::span<const Slot> excluded);

  bool allows(Slot slot) const { return fits(slot) && !excludes(slot); }
  // By its tags and time.
  bool fits(Slot slot) const { return (!by_tag_ || has_tag(slot)) && (!by_time_ || labels_.time(slot) >= since_); }
  bool excludes(Slot slot) const { return !excluded_.empty() && excluded_set_.contains(slot); }

  bool has_labels() const { return by_tag_ || by_time_; }
  bool any() const { return has_labels() || !excluded_.empty(); }
  std::span<const Slot> excluded() const { return excluded_; }

  // About what share of the catalogue fits, were tags and times unrelated.
  float share() const { return share_; }
  // These two need `has_labels`. No more items than this fit, and listing those that do takes as many steps.
  size_t most_fitting() const { return std::min(n_tagged_, by_time_ ? recent_.size() : SIZE_MAX); }
  std::vector<Slot> fitting() const;

  // Filters with one key differ only a little in `since`, and in what they exclude.
  uint64_t key() const { return key_; }
  double since() const { return since_; }

 private:
  bool has_tag(Slot slot) const {
    bool found = false;
    for (const TaggedItems* tag : common_) found |= tag->bit(slot);
    return found || (rare_hint_ && labels_.hint(slot) & rare_hint_ && has_rare_tag(slot));
  }
  bool has_rare_tag(Slot slot) const;
  void look_up(const Tags& tags);

  const Labels& labels_;
  std::span<const Slot> excluded_;
  SlotSet excluded_set_;
  bool by_tag_, by_time_;
  double since_;
  std::span<const Slot> recent_;
  std::vector<const TaggedItems*> common_, rare_;
  std::vector<std::string_view> rare_names_;  // sorted
  uint64_t rare_hint_ = 0, key_ = 0;
  size_t n_tagged_ = SIZE_MAX;
  float share_ = 1;
};

}  // namespace pyrec
