// Draws a slate a place at a time, and knows each pick's chance given those before it. Of the n options left,
//
//   chance(i) = (1 - even) * softmax(value / temperature)(i) + even / n
//
// A value is a score, less any penalty for likeness to a pick. An item on trial may be given a share of the last place.
#pragma once

#include <vector>

#include "model/candidate.h"
#include "model/settings.h"
#include "policy/quota.h"

namespace pyrec {

class Lottery {
 public:
  struct Pick {
    Slot slot;
    double chance;
  };

  // The settings must ask for some exploration.
  Lottery(const Codes& codes, const Settings& settings, float penalty, Quota quota, uint64_t seed);

  // The options must be distinct, and none may be on offer already.
  void offer(std::span<const Candidate> options);
  bool is_empty() const { return slots_.empty(); }
  // The best of `trials` that is still on offer gets `trial_share` of the chance, beside its own.
  Pick draw(std::span<const Slot> trials = {}, double trial_share = 0);
  // With the picks so far.
  Quota quota() const;

 private:
  void take(size_t index);
  void drop(size_t index);
  void penalise(Slot pick, size_t first);

  const Codes& codes_;
  float penalty_, coldness_;
  double even_;
  const Quota first_quota_;
  Quota quota_;
  uint64_t random_;
  std::vector<Slot> slots_, picks_;
  std::vector<float> scores_, values_;
};

}  // namespace pyrec
