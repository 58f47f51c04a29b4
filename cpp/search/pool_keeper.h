// Keeps a user's pool the best that the sources have offered. The pool outlives each slate: an update shifts its
// estimates, and the next slate scores only the doubtful leaders exactly.
#pragma once

#include <span>

#include "index/item_filter.h"
#include "model/scorer.h"
#include "search/pool.h"

namespace pyrec {

constexpr float kUsualItems = 120'000;  // the size of catalogue that the searches' constants were chosen for

class PoolKeeper {
 public:
  static constexpr size_t kMostOffered = Scorer::kMostEstimated;  // at once

  // `effort` is the user's dial, which scales the pool and the work.
  PoolKeeper(const Scorer& scorer, float effort, Pool& pool, size_t capacity);
  PoolKeeper(const Scorer& scorer, float effort, Pool& pool)
      : PoolKeeper(scorer, effort, pool, usual_capacity(scorer, effort, pool)) {}

  static size_t usual_capacity(const Scorer& scorer, float effort, const Pool& pool);
  // Tastes past the first few, each of which adds to the pool and the work.
  static size_t extra_tastes(const Scorer& scorer);

  const Scorer& scorer() const { return scorer_; }
  Pool& pool() const { return pool_; }
  float effort() const { return effort_; }
  size_t capacity() const { return capacity_; }
  bool has_room() const;
  // What a newcomer must beat.
  float floor() const { return has_room() ? kBarred : pool_.scores[pool_.worst()]; }

  // The candidates must not be in the pool already. If there are too many, the worst of all are dropped.
  void admit(std::span<const Candidate> candidates);
  // Looks again at items whose score may have changed by any amount.
  void reconsider(std::span<const Slot> slots);
  // Carries the pool through an update.
  void follow(const TasteChange& change, const Feedback& feedback);
  // Drops what the filter does not allow, and takes back what it no longer excludes or holds back.
  void apply(const ItemFilter& filter);

  // Writes the pool indices of the k best by exact score plus `bonus` (null for none), best first. Returns how many.
  size_t best(size_t k, const float* bonus, uint32_t* indices);
  // The k-th best exact score, or kBarred.
  float bar(size_t k);
  // Whether a score lies well clear of the bottom of the pool, below which anything may have been missed.
  bool trusts(float score) const;

 private:
  void forget_replaced_tastes(const TasteChange& change);
  void estimate_gains(const TasteChange& change, std::span<float> gains, std::span<float> doubts);
  void settle(std::span<const uint32_t> indices);
  void reconsider_repeats();

  const Scorer& scorer_;
  float effort_;
  Pool& pool_;
  size_t capacity_;
};

}  // namespace pyrec
