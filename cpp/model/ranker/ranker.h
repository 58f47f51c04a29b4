// The two networks that add to the click model's score.
//
//   P(click on an item at all) = P(someone else shows it) * P(click | shown)
//
// `attraction` corrects the second factor, and learns from choices within slates. `featured` is the first. It learns
// from the clicks that others' slates and links bring, as choices out of the whole catalogue.
#pragma once

#include "model/crowd/coefficient.h"
#include "model/ranker/network.h"

namespace pyrec {

class Ranker {
 public:
  // The log-likelihood that `attraction` added to a choice that it had yet to learn from.
  void note_gain(float gain) {
    gain_ = std::clamp(gain_ + std::clamp(gain, -kMostGain, kMostGain) - kLeastGain, -kRemembered, kRemembered);
    ++n_steps_;
  }
  // For a network that was judged elsewhere.
  void trust() { gain_ = kRemembered; }
  // A network that has had few clicks adds only noise, and costs time.
  bool is_helping(bool was_helping) const { return gain_ > (was_helping ? 0 : kConvincing); }
  uint64_t n_steps() const { return n_steps_; }

  void transfer(Archive& archive) {
    archive(attraction, featured, attention_weight, taste_weight, appeal_weight, gain_, n_steps_);
    archive.require(moderate(gain_), "a gain is wrong");
  }

  Network attraction, featured;
  // Weights on the click model's own parts, by which it would best predict choices. The ranker gets no credit for what
  // these explain: it could only undo the taste that the search goes by, or mistake an item's usual place for its
  // worth.
  Coefficient attention_weight{1, 1, 5}, taste_weight{1, 0.5f, 2}, appeal_weight{1, 0.5f, 3};

 private:
  static constexpr float kLeastGain = 0.01f, kMostGain = 3;  // for one choice
  static constexpr float kConvincing = 5, kRemembered = 30;  // in all

  float gain_ = 0;
  uint64_t n_steps_ = 0;
};

}  // namespace pyrec
