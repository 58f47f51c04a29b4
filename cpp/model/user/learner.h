// What a user's history and feedback teach. They choose among a slate's items and not clicking:
//
//   odds(i)   = factor(position) * exp(score(i) + level)
//   chance(i) = odds(i) / (1 + sum of the slate's odds)
//
// The timely terms and the taste's weight are left out. They are fitted on top of this, so a user can be learned from
// without the crowd's lock, and anew from their log.
#pragma once

#include "model/lasting_score.h"
#include "model/user/taste_learner.h"

namespace pyrec {

// A view, made for each call.
class Learner {
 public:
  Learner(const Model& model, const Settings& settings, User& user)
      : model_(model),
        settings_(settings),
        user_(user),
        profile_(user.profile),
        tastes_(model.catalogue.space(), settings, user.profile) {}
  Learner(const Model& model, User& user) : Learner(model, model.settings, user) {}

  // Gives a new user the profile that their history suggests.
  void begin(std::span<const Slot> history);
  void begin_session();
  // For a clicked item that has come back to the catalogue.
  void recall_click(Slot slot);
  // Notes what the user has read again, for when the stories have changed.
  void recall_editions();
  // Adds what is known of the same person under another id. Both must be up to date with the catalogue.
  void absorb(const User& other);
  // `shown` gets a slate's items as the model saw them.
  void learn(const Feedback& feedback, EffectCounts& counts, TasteChange& change, std::span<Impression> shown);
  // Fits the tastes to the whole memory at once, which one pass over the slates only approximates.
  void polish();

  // For learning, a taste counts in full.
  LastingScore score() const { return {model_, settings_, user_, 1}; }

 private:
  ItemRecord& remember(Slot slot);
  void note_read(Slot slot);
  void note_for_repeats(const Feedback& feedback);
  void learn_bare_click(Slot slot, float weight, TasteChange& change);
  float step_level(bool any_click, float slate_odds);

  const Model& model_;
  const Settings& settings_;
  User& user_;
  Profile& profile_;
  TasteLearner tastes_;
};

}  // namespace pyrec
