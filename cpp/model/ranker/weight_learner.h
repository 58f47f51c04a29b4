// Learning the terms' weights from a choice: which of some items was clicked, by a softmax over their scores.
//
// In a slate the alternatives are its items, so the weights learn click rates, and not what is shown. For a click from
// outside, they are the crowd's candidates and a few random items. It teaches only if it is among them: a clicked item
// that was added to them would be the only one of its kind, and its kind would seem always to win.
#pragma once

#include "model/ranker/timely.h"

namespace pyrec {

// A view. The caller holds the crowd's lock alone.
class WeightLearner {
 public:
  WeightLearner(Model& model, const User& user, double time)
      : model_(model),
        crowd_(model.crowd),
        user_(user),
        timely_(model, user.reading, time),
        state_(user.reading, time) {}

  void learn_bare_click(const Feedback& feedback);
  void learn_slate(const Feedback& feedback, std::span<const Impression> shown);

 private:
  struct Choice;
  void learn(Choice& choice, float weight, float rate, bool teaches_taste);
  void learn_single(const Feedback& feedback, const Impression& item);
  bool is_foreign(const Feedback& feedback, std::span<const Impression> shown);
  void learn_reach(const Feedback& feedback);

  Model& model_;
  Crowd& crowd_;
  const User& user_;
  Timely timely_;
  ReaderState state_;
};

}  // namespace pyrec
