// The search that resumes. A user's pool outlives each slate: an update shifts its estimates, and the next slate
// scores only the doubtful leaders exactly and follows the links of only the new ones.
#pragma once

#include <span>

#include "click_model.h"
#include "visited.h"

namespace pyrec {

class Search {
 public:
  Search(const ClickModel& model, const Graph& graph, const User& user, Pool& pool, size_t capacity);

  // The pool size that the settings ask for.
  static size_t usual_capacity(const Settings& settings, const User& user);

  // Fills an empty pool: from the user's own items, or from all over the graph if those lead nowhere.
  void open(size_t depth);
  // Carries the pool through an update.
  void follow(const Motion& motion, const Feedback& feedback);
  // Looks again at items whose score may have changed by any amount.
  void reconsider(std::span<const Slot> slots);
  // Follows the links of the best k > 0 candidates and of a few beyond them, until the best k stay the same or `budget`
  // candidates have had their turn.
  void explore(size_t k, size_t beyond, size_t budget);

  // Writes the pool indices of the k best by exact score plus `bonus` (null for none), best first. Returns how many.
  size_t best(size_t k, const float* bonus, uint32_t* indices);

  // Whether a score lies well clear of the bottom of the pool, below which anything may have been missed.
  bool trusts(float score) const;

 private:
  bool has_room() const;
  bool is_close(size_t index) const;
  void visit_pool();
  void admit(std::span<const Candidate> candidates);
  size_t unvisited(size_t taste, std::span<const Slot> slots, Slot* kept);
  CoarseQuery coarse(size_t taste) const;
  void score_exactly(std::span<Candidate> candidates) const;
  float offer(size_t taste, const CoarseQuery& query, std::span<const Slot> slots);
  void offer_to_all_tastes(std::span<const Slot> slots);
  float expand(std::span<const uint32_t> indices);
  void estimate_gains(const Motion& motion, std::span<float> gains, std::span<float> doubts);
  void settle(std::span<const uint32_t> indices);
  void reconsider_repeats();

  const ClickModel& model_;
  const Codes& codes_;
  const Graph& graph_;
  const User& user_;
  Pool& pool_;
  size_t capacity_;
  size_t looks_ = 0, next_reset_ = 0;  // in items offered
  Visited visited_;
};

}  // namespace pyrec
