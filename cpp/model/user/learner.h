// What a user's history and feedback teach. They choose among a slate's items and not clicking:
//
//   odds(i)   = attention(place) * exp(level + score(i))
//   chance(i) = odds(i) / (1 + sum of the slate's odds)
//
// The ranker is left out of the score, since it is fitted on top of this.
#pragma once

#include "model/lasting_score.h"
#include "model/user/taste_learner.h"

namespace pyrec {

// A view, made for each call.
class Learner {
 public:
  // The moment is the user's.
  Learner(const Moment& moment, const Settings& settings, User& user)
      : moment_(moment),
        model_(moment.model),
        settings_(settings),
        user_(user),
        profile_(user.profile),
        tastes_(model_.catalogue.space(), settings, user.profile) {}
  Learner(const Moment& moment, User& user) : Learner(moment, moment.model.settings, user) {}

  // Gives a new user the profile that their history suggests.
  void begin(std::span<const Slot> history);
  void begin_session();
  // For a clicked item that has come back to the catalogue.
  void recall_click(Slot slot);
  // Notes what the user has read again, for when the stories have changed.
  void recall_editions();
  // Adds what is known of the same person under another id. Both must be up to date with the catalogue.
  void absorb(const User& other);
  // Writes how the click model sees a slate. `lifts` adds to each item's lasting score.
  void predict(const Feedback& feedback, const float* lifts, std::span<Impression> shown);
  void learn(const Feedback& feedback, std::span<Impression> shown);
  void learn_bare_click(const Feedback& feedback);
  // Fits the tastes to the whole memory at once, which one pass over the slates only approximates.
  void polish();

  LastingScore score() const { return {moment_, settings_}; }

 private:
  ItemRecord& remember(Slot slot);
  void note_read(Slot slot);
  void begin_step(const Feedback& feedback);
  void note_click(Slot slot);
  float step_level(bool any_click, float chance);

  const Moment& moment_;
  const Model& model_;
  const Settings& settings_;
  User& user_;
  Profile& profile_;
  TasteLearner tastes_;
};

}  // namespace pyrec
