// The search that resumes. A user's pool outlives each slate: an update shifts its estimates, and the next slate
// scores only the doubtful leaders exactly and follows the links of only the new ones.
#pragma once

#include <span>

#include "click_model.h"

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
  // Makes sure of the `depth` best candidates' neighbours, expanding no more than `budget` of them.
  void explore(size_t depth, size_t budget);

  // Writes the pool indices of the k best by exact score plus `bonus` (null for none), best first. Returns how many.
  size_t best(size_t k, const float* bonus, uint32_t* indices);

  // Whether a score lies well clear of the bottom of the pool, below which anything may have been missed.
  bool trusts(float score) const;

 private:
  static constexpr size_t kHintBits = 11;
  static size_t hint_cell(Slot slot) { return slot * 0x9e3779b1u >> (32 - kHintBits); }

  float floor();
  bool is_close(size_t index) const;
  size_t find(Slot slot);
  void make_hints();
  void admit(std::span<const Candidate> candidates);
  void offer(size_t taste, std::span<const Slot> slots);
  void offer_to_all_tastes(std::span<const Slot> slots);
  void expand(std::span<const uint32_t> indices);
  void estimate_gains(const Motion& motion, std::span<float> gains, std::span<float> doubts);
  void settle(std::span<const uint32_t> indices);
  void reconsider_repeats();

  const ClickModel& model_;
  const Codes& codes_;
  const Graph& graph_;
  const User& user_;
  Pool& pool_;
  size_t capacity_;
  float floor_ = kBarred;  // the score that a candidate must beat
  bool floor_known_ = false, hinted_ = false;
  // By hash, one past an index at which a slot may be. 0 means that it is surely not in the pool.
  std::array<uint16_t, 1 << kHintBits> hints_;
};

}  // namespace pyrec
