// The part of a refit that learns what is read with what, from users' histories and logged clicks.
//
// It counts the items' neighbours without some users' last clicks, and the caller makes factors of those counts. A
// copy of the model then learns its ranker by predicting the clicks that were left out, so that no feature has seen
// its answer.
#pragma once

#include "engine/state.h"
#include "model/crowd/sequences.h"

namespace pyrec {

// The catalogue must not change while it lasts.
class Rehearsal {
 public:
  explicit Rehearsal(State& state);

  size_t n_clicks() const { return sequences_.n_clicks(); }
  // Clicks and items of histories since the last rehearsal that was adopted.
  size_t n_new() const { return n_new_clicks_ + n_uncounted_; }
  size_t n_uncounted() const { return n_uncounted_; }
  // Whether old clicks still tell of today's: items last, and the logs hold most of what has been counted.
  bool is_lasting() const { return is_lasting_; }

  Sequences::Pairs pairs(bool with_held_out);
  // Each held-out click and the one before it, in turns.
  std::vector<Slot> held_out() const;
  void set_space(FittedSpace fitted);
  // Returns the mean log-likelihood that the ranker added to the last clicks, before it learned from them. There is
  // none if the site's own slates teach the ranker, or its items do not last.
  std::optional<float> train();
  void adopt();

 private:
  void read_clicks(bool marks_counted);

  State& state_;
  Sequences sequences_;
  std::vector<uint16_t> history_sizes_;
  size_t n_new_clicks_ = 0, n_uncounted_ = 0;
  bool is_lasting_ = false;
  std::optional<Neighbours> neighbours_;  // without the held-out clicks
  std::optional<Space> space_;
  std::optional<Network> network_;
};

}  // namespace pyrec
