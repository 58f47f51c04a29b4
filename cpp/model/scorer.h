// The second stage of a list: items' scores for one user, in logits.
//
//   score(i) = lasting(i) + the lifts of tags and contexts + the ranker's attraction(i) + its featured(i)
#pragma once

#include <utility>

#include "model/lasting_score.h"

namespace pyrec {

// A view, made for each call. The caller holds the model's lock, if `needs_lock`.
class Scorer {
 public:
  // Without `featured`, the score is of a click if the item is shown.
  explicit Scorer(const LastingScore& lasting, bool featured = true);

  // Whether the score has more than the lasting part.
  bool needs_lock() const { return has_lifts_ || is_ranking_ || featured_ > 0; }
  // Gives each candidate its whole score. One that a source has scored has its lasting part already. Those that are
  // unlikely to be among the best n may be barred instead, which spares work, and the first n are taken to be likely.
  // Returns the score, without the ranker, below which another item is unlikely to be among the best n.
  float score(std::span<Candidate> candidates, size_t n = SIZE_MAX) const;
  // Each term's name and value. It always needs the lock.
  std::vector<std::pair<const char*, float>> explain(Slot slot) const;
  // Writes the lifts, and the user's likings for the items' tags, which are a part of them.
  void write_lifts(std::span<const Slot> slots, float* lifts, float* likings) const;

 private:
  void add_lasting(std::span<Candidate> candidates, const float* lifts, size_t n) const;
  float add_ranker(std::span<Candidate> candidates, size_t n) const;

  const LastingScore& lasting_;
  const Moment& moment_;
  bool heeds_tags_, has_lifts_, is_ranking_;
  float featured_;  // its weight
};

}  // namespace pyrec
