// Which items one call may return: a test of single items, and a list of them where few pass.
#pragma once

#include <optional>

#include "base/slot_set.h"
#include "index/catalogue.h"
#include "index/tag_set.h"

namespace pyrec {

struct Filter {
  std::vector<Tags> needed;          // an item needs a tag from each of these lists
  std::optional<double> since = {};  // and a time no earlier than this
  Tags barred = {};
  double until = Labels::kNoDate;  // an item of a later time is held back
  bool active() const { return !needed.empty() || since || !barred.empty(); }
};

class ItemFilter {
 public:
  ItemFilter(const Catalogue& catalogue, Filter filter, std::span<const Slot> excluded);

  // The same, for items that also have a tag from each of the `needed` lists, and none of the `barred`.
  ItemFilter narrowed(std::span<const Tags> needed, const Tags& barred) const;

  bool allows(Slot slot) const { return fits(slot) && !excludes(slot); }
  // By its tags and time.
  bool fits(Slot slot) const {
    for (const TagSet& tags : needed_)
      if (!tags.holds(slot)) return false;
    if (barred_ && barred_->holds(slot)) return false;
    return (!filter_.since || labels_.time(slot) >= *filter_.since) && !(any_held_ && labels_.is_held(slot, until()));
  }
  bool excludes(Slot slot) const { return !excluded_.empty() && excluded_set_.contains(slot); }

  bool has_labels() const { return key_; }
  bool any() const { return has_labels() || !excluded_.empty(); }
  std::span<const Slot> excluded() const { return excluded_; }

  // About what share of the catalogue fits, were tags and times unrelated.
  float share() const { return share_; }
  // No more items than this fit, and listing those that do takes as many steps.
  size_t most_fitting() const { return most_fitting_; }
  std::vector<Slot> fitting() const;

  // Filters with one key differ only a little in `since` and `until`, and in what they exclude.
  uint64_t key() const { return key_; }
  double since() const { return filter_.since.value_or(0); }
  double until() const { return any_held_ ? filter_.until : Labels::kNoDate; }
  // The items that were still held back at an earlier time.
  std::span<const Slot> released_after(double time) const { return labels_.between(time, until()); }

 private:
  void look_up_times();
  void narrow(size_t n_passing, uint64_t key);

  const Catalogue& catalogue_;
  Filter filter_;
  const Labels& labels_;
  std::span<const Slot> excluded_;
  SlotSet excluded_set_;
  std::vector<TagSet> needed_;
  std::optional<TagSet> barred_;
  std::optional<std::span<const Slot>> in_time_;  // holds all that fit
  bool any_held_ = false;
  uint64_t key_ = 0;
  size_t most_fitting_;
  float share_ = 1;
};

}  // namespace pyrec
