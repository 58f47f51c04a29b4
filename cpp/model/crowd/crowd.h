// What all users teach together as they click.
#pragma once

#include <memory>

#include "base/locks.h"
#include "model/crowd/contexts.h"
#include "model/crowd/estimates.h"
#include "model/crowd/neighbours.h"
#include "model/crowd/readership.h"
#include "model/crowd/shortlists.h"
#include "model/crowd/tag_appeals.h"
#include "model/crowd/tag_counts.h"
#include "model/user/reading.h"

namespace pyrec {

// The model's `lock` guards it, but for `glance`.
class Crowd {
 public:
  // What readers need without the lock.
  struct Glance {
    std::shared_ptr<const Estimates> estimates;
    double present = 0;  // among the items' times
    bool has_clock = false, has_events = false;
  };
  Glance glance() const {
    const std::lock_guard guard(glance_lock_);
    return glance_;
  }

  const Clock& clock() const { return clock_; }
  const Activity& activity() const { return activity_; }
  Readership readership(Slot slot) const { return slot < readerships_.size() ? readerships_[slot] : Readership(); }
  const Shortlists& lists() const { return lists_; }
  const Contexts& contexts() const { return contexts_; }
  const Neighbours& neighbours() const { return neighbours_; }
  const TagCounts& tags() const { return tags_; }
  bool has_met(Surface surface) const { return attention_[static_cast<size_t>(surface)].is_used(); }
  uint64_t n_events() const { return n_events_; }
  Neighbours::When when(double time) const;

  // An event begins here, and ends in `end_event`. It returns the time to count the event at.
  double begin_event(Catalogue& catalogue, std::optional<double> now, std::optional<bool> is_from_outside);
  // `timeliness` is what freshness and contexts added to each item, and `likings` the user's for their tags. Writes
  // what the slate adds to the items' counts. `past` is the time of a slate from an old log, as a birth.
  void learn_slate(const Catalogue& catalogue, const Feedback& feedback, std::optional<uint32_t> past,
                   std::span<const Impression> shown, const float* timeliness, const float* likings,
                   std::span<Counted> counted);
  void learn_bare_click(const Catalogue& catalogue, Context context, Counted click) {
    contexts_.learn_click(catalogue, context, click, lists_.just_clicked());
  }
  void count(Catalogue& catalogue, std::span<const Counted> items, double time, bool is_from_outside);
  // For a first click on an item. `reading` is the user's before it.
  void learn_click(const Catalogue& catalogue, const Reading& reading, Slot slot, float weight, double time,
                   bool counts_pairs);
  // Returns whether a refresh is due. They come after a share of the events so far, and on a quiet site by the clock.
  bool end_event();
  void refresh_estimates(bool is_ranking);
  void refresh_lists(std::span<const Slot> slots, const float* scores, float least);

  // No other call may run beside these.
  void begin(Catalogue& catalogue);
  void add_item(Catalogue& catalogue, Slot slot);
  void redate_item(Catalogue& catalogue, Slot slot);
  void remove_item(Slot slot);
  void change_space(const std::function<void(std::span<float>)>& carry) { contexts_.carry(carry); }

  // For a refit. The first leaves the old neighbours in the argument, to be freed outside any lock.
  void set_neighbours(Neighbours& neighbours, size_t extent);
  // Counts the pairs that a history's items make from `first` on.
  void count_history(const Catalogue& catalogue, std::span<const Slot> history, size_t first);
  uint64_t n_new_clicks() const { return n_clicks_; }
  void note_counted(uint64_t n_clicks) { n_clicks_ -= std::min(n_clicks, n_clicks_); }
  // For a copy that is to predict past clicks, which its trends would give away.
  void forget_trends(size_t extent);

  // After the first call, what events add to the items' counts is kept for the other shards, until the next.
  std::vector<CountedEvent> take_outbox() { return outbox_ ? std::exchange(*outbox_, {}) : outbox_.emplace(); }
  void post(const Catalogue& catalogue, std::span<const Counted> items, std::optional<double> now) {
    if (outbox_) outbox_->push_back({{items.begin(), items.end()}, now, catalogue.version()});
  }
  void close_outbox() { outbox_.reset(); }

  void transfer(Archive& archive, const Catalogue& catalogue);

 private:
  friend class EarlierCrowd;

  double present() const;
  void publish(std::shared_ptr<const Estimates> estimates = nullptr);
  void count_pairs(const Catalogue& catalogue, std::span<const Reading::Click> earlier, Slot slot, float weight,
                   double time);
  void find_newest_time(const Labels& labels);

  Clock clock_;
  Activity activity_;
  Shortlists lists_;
  Contexts contexts_;
  Neighbours neighbours_;
  TagCounts tags_;
  TagAppeals tag_appeals_;
  Ageing ageing_;
  Fatigue fatigue_;
  std::array<Attention, kSurfaces> attention_;
  Coefficient taste_weight_{1, 0.5f, 2}, appeal_weight_{0.1f, 0.3f, 1.2f}, tag_weight_{0.3f, 0.3f, 2},
      inheritance_{0.3f, 0.4f, 1, 0.1f};

  uint64_t n_events_ = 0, refreshed_after_ = 0;
  double refreshed_at_ = 0;
  double newest_time_ = NAN;      // of the items: the present, for a model with no real clock
  std::vector<Slot> just_added_;  // items with no time, which are born at the next event
  uint8_t has_slates_ = false;
  Array<Readership> readerships_;
  uint64_t n_clicks_ = 0;  // since a refit last counted them all
  float horizon_ = 0;      // slates, faded by the half-life of an item
  float n_slate_clicks_ = 0, unfaded_clicks_ = 0;
  // Running means.
  float outside_share_ = 0, clicks_for_a_slate_ = 0.5f, click_rate_ = 0.5f, n_slates_ = 1;
  float usual_taste_ = 0, usual_timeliness_ = 0, log_pace_ = 0;

  std::optional<std::vector<CountedEvent>> outbox_;
  Glance glance_;
  mutable SpinLock glance_lock_;
};

}  // namespace pyrec
