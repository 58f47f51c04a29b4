// A search for the items with the highest objective. It keeps its candidates in a pool, so it can resume.
//
// Most scores in the pool are estimates from signs, each with the variance of its error. Only the candidates that may
// be among the best are scored exactly, as in RaBitQ (Gao and Long 2024).
#pragma once

#include "index/item_filter.h"
#include "model/objective.h"
#include "retrieve/config.h"
#include "retrieve/pool.h"

namespace pyrec {

// A view, made for each call.
class Search {
 public:
  static constexpr size_t kMostOffered = 9 * Graph::kDegree;  // at once
  static constexpr size_t kMostWanted = 1000;
  static constexpr float kLeastVariance = 1e-4f;  // marks a score as not exact

  // `n_met` counts the items that the user has been shown, which gather just below the slate and need room.
  Search(const Space& space, const Objective& objective, Pool& pool, float effort, size_t n_met = 0);

  // Drops what the filter does not allow, takes back what it no longer keeps out, and applies it from here on.
  void apply(const ItemFilter& filter);
  // Makes room for the best n. Returns whether the pool has grown, and so needs a thorough walk.
  bool want(size_t n);

  // The candidates must not be in the pool already. If there are too many, the worst of all are dropped.
  void admit(std::span<const Candidate> candidates);
  // Puts a candidate in this place of the pool.
  void set(size_t index, const Candidate& candidate) {
    pool.slots[index] = candidate.slot;
    pool.scores[index] = candidate.score;
    pool.variances[index] = candidate.variance;
    pool.priors[index] = std::max(objective.prior(candidate.slot), -1e4f);
    pool.marks[index] = candidate.mark;
  }
  // Scores items exactly, whether they are in the pool or not.
  void rescore(std::span<const Slot> slots);
  // Appends the best n by their exact scores, if asked, and returns the n-th score, or kBarred if there are fewer.
  float best(size_t n, Candidates* found = nullptr);

  // The most that such an item is likely to score at this cosine to a query, and the reverse.
  float value_at(size_t query, float cosine) const { return objective.value_at(query, cosine) + freshness; }
  float cosine_for(size_t query, float value) const { return objective.cosine_for(query, value - freshness); }

  bool has_room() const;
  // What a newcomer must beat.
  float floor() const { return has_room() ? kBarred : pool.scores[pool.worst()]; }
  size_t capacity() const { return capacity_; }

  const Space& space;
  const Objective& objective;
  Pool& pool;
  const SearchConfig config;
  const ItemFilter* filter = nullptr;
  float freshness = 0;  // that an item which has not been scored may have

 private:
  void resize();
  void rerank(std::span<const uint32_t> indices);

  size_t n_met_, capacity_;
};

// Estimates the objective for one query from items' signs, without its adjustments.
class Estimator {
 public:
  Estimator(const Objective& objective, size_t query);

  // Writes those of at most kMostOffered items that may score above `least`, and returns how many.
  size_t operator()(std::span<const Slot> slots, float least, Candidate* candidates) const;
  size_t query() const { return query_; }
  float variance() const { return variance_; }

 private:
  const Objective& objective_;
  size_t query_;
  CoarseQuery coarse_;
  float variance_;
};

}  // namespace pyrec
