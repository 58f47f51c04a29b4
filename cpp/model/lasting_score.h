// The part of a user's score that changes little from slate to slate, so that a search can keep it:
//
//   taste(i)   = weight * max over tastes of (sharpness * gain * cos(taste, x_i) / spread + bias)
//   lasting(i) = taste(i) + appeal(i) + memory(i) + fatigue(i)
#pragma once

#include "model/model.h"
#include "model/objective.h"

namespace pyrec {

// A view, made for each call. An item that must not be shown scores kBarred.
class LastingScore final : public Objective {
 public:
  // `optimism` is the logits by which an item that was never shown leads a familiar one.
  LastingScore(const Model& model, const User& user, float optimism = 0)
      : LastingScore(model, model.settings, user, model.crowd.published.taste_weight, optimism) {}
  LastingScore(const Model& model, const Settings& settings, const User& user, float taste_weight, float optimism = 0);

  void adjust(std::span<Candidate> candidates) const override;
  // Whether the item must not be shown, but for its tags.
  bool is_barred(Slot slot) const { return is_barred(slot, context_.user.profile.memory.find(slot)); }
  // The user's record of an item whose taste and appeal come to this utility.
  Encounter encounter(const ItemRecord& record, float utility) const {
    if (taste_weight_ != 1) utility += (1 / taste_weight_ - 1) * (utility - appeal(record.slot));
    return {record, record.exposure * odds(utility + context_.user.profile.level)};
  }

  const Context& context() const { return context_; }
  float taste_weight() const { return taste_weight_; }
  float optimism() const { return optimism_; }

 private:
  bool is_barred(Slot slot, const ItemRecord* record) const;
  void add_record(Candidate& candidate) const;

  const Model& model_;
  Context context_;
  float taste_weight_, optimism_;
};

}  // namespace pyrec
