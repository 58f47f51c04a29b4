// The part of a user's score that changes little from slate to slate, so that a search can keep it:
//
//   taste(i)   = weight * max over tastes of (sharpness * gain * cos(taste, x_i) / spread + bias)
//   memory(i)  = log((trust + their clicks on it) / (trust + those expected)), a gamma posterior's mean
//   dislike(i) = -2 * what a taste would earn from the cosine to the nearest disliked item, beyond chance
//   lasting(i) = taste(i) + appeal(i) + freshness(i) + memory(i) + fatigue(i) + dislike(i)
#pragma once

#include "model/moment.h"
#include "model/objective.h"

namespace pyrec {

// How far a score favours what is uncertain, in logits: an upper confidence bound (Auer et al. 2002).
struct Optimism {
  float about_items = 0;  // for a deviation of 1 in an item's appeal
  float about_user = 0;   // by which an item that the user was never shown leads a familiar one
};

inline Optimism optimism_of(const Moment& moment) {
  const Settings& settings = moment.model.settings;
  // An item's appeal is learned from everyone, so more than the usual optimism about it only wastes places.
  return {std::sqrt(std::min(10 * settings.exploration, 1.0f)), settings.exploration * settings.optimism};
}

// A view, made for each call. An item that must not be shown scores kBarred.
class LastingScore final : public Objective {
 public:
  explicit LastingScore(const Moment& moment, Optimism optimism = {})
      : LastingScore(moment, moment.model.settings, optimism) {}
  LastingScore(const Moment& moment, const Settings& settings, Optimism optimism = {});

  void adjust(std::span<Candidate> candidates) const override;
  // Whether the item must not be shown, but for its tags.
  bool is_barred(Slot slot) const { return is_barred(slot, moment.user.profile.memory.find(slot)); }

  // Logits of a click against none, in the first place, at a score of 0.
  float level() const { return moment.estimates->ageing.level + moment.user.profile.level; }
  float exposure(const ItemRecord& record) const { return record.exposure * record.weight(moment.user.profile.step); }
  // The clicks that the showings in a record were to bring, for an item whose taste and prior come to this utility.
  float expected(const ItemRecord& record, float utility) const { return exposure(record) * odds(utility + level()); }
  float memory(const ItemRecord& record, float expected) const {
    return log_of((trust_ + static_cast<float>(record.clicks)) / (trust_ + expected));
  }
  // The share of a surprise, or of a change in the other terms, that the record does not absorb.
  float novelty(float expected) const { return trust_ / (trust_ + expected); }
  size_t situation(const ItemRecord& record) const {
    return situation::of(record, moment.user.profile.step, moment.user.profile.session_start);
  }
  float dislike(Slot slot) const;

  float taste_weight() const { return taste_weight_; }
  float appeal_weight() const { return prior.appeal_weight; }
  // What a cosine of 1 is worth. Likeness counts for something even where tastes say little.
  float likeness() const { return slope() * std::max(0.5f / taste_weight_, 1.0f); }

  const Moment& moment;
  const Optimism optimism;

 private:
  bool is_barred(Slot slot, const ItemRecord* record) const;

  float taste_weight_, trust_;
};

}  // namespace pyrec
