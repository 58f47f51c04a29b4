// What an event teaches about everyone: counts, appeal, and the weights of the terms.
#pragma once

#include <mutex>

#include "model/ranker/timely.h"

namespace pyrec {

// Holds the crowd's lock. The caller holds that of any user who is passed.
class CrowdLearner {
 public:
  explicit CrowdLearner(Model& model) : model_(model), crowd_(model.crowd), guard_(model.crowd.lock) {}

  // `user` must not have learned from the click yet.
  void learn_bare_click(User& user, const Feedback& feedback, std::optional<double> now);
  // `shown` is what the user's own learning made of the slate.
  void learn_slate(User& user, const Feedback& feedback, std::span<const Impression> shown, bool is_first,
                   std::optional<double> now);
  // Counts an event of a user who is kept elsewhere.
  void witness(std::span<const Counted> items, std::optional<double> now) { count(items, date(now)); }
  // Follows every event, even an empty one.
  void end_update();

  // No other call may run beside these three.
  void add_item(Slot slot);
  void remove_item(Slot slot);
  // For an item that is new, or has a new time.
  void list_as_new(Slot slot);

 private:
  double date(std::optional<double> now);
  void count(std::span<const Counted> items, double time);
  void learn_event(User& user, const Feedback& feedback, std::span<const Counted> items, double time,
                   std::optional<double> now);
  bool has_turn() const;
  void publish();
  double present() const;

  Model& model_;
  Crowd& crowd_;
  std::lock_guard<FairSharedLock> guard_;
};

}  // namespace pyrec
