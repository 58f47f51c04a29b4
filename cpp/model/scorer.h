// The score of items for one user: exactly, as an estimate from signs, and as the change after an update.
//
//   score(i) = taste(i) + the terms that model/terms.h lists
//
// The lasting part changes little from slate to slate, so a search can keep it. The timely part is added for each
// slate. It is a view, made for each call, and all that a search knows of the model.
#pragma once

#include <vector>

#include "model/candidate.h"
#include "model/timely.h"

namespace pyrec {

// The items that the crowd suggests to one user.
struct CrowdItems {
  std::vector<Slot> slots;
  std::vector<float> untasted;  // their scores without the taste and the user's records
  std::vector<float> timely;
  std::vector<Candidate> featured;  // with their claims
};

class Scorer {
 public:
  static constexpr size_t kMostEstimated = 9 * Graph::kDegree;
  static constexpr float kLeastVariance = 1e-4f;  // marks a score as not exact

  // `optimism` is the logits by which an item never shown leads a familiar one.
  Scorer(const Model& model, const User& user, std::optional<double> now = {}, float optimism = 0)
      : Scorer(model, model.settings, user, model.crowd.published.taste_weight) {
    now_ = now;
    optimism_ = optimism;
  }
  // For learning, where a taste counts in full.
  static Scorer unweighted(const Model& model, const Settings& settings, const User& user) {
    return {model, settings, user, 1};
  }

  // The lasting part, exactly. Many items at once are quicker than one at a time. An item that must not be shown scores
  // kBarred.
  void score(std::span<const Slot> slots, Candidate* candidates) const;
  // The timely part is 0 unless it has been paying.
  bool has_timely() const { return has_timely_; }
  // Whether the crowd has anything to add for a user who has a taste.
  bool heeds_crowd() const { return has_timely_ || model_.crowd.published.appeal; }
  // Turns lasting scores into whole ones.
  void add_timely(std::span<Candidate> candidates) const;
  // Adds the timely part, but for what is featured.
  void add_timely(std::span<const Slot> slots, float* scores) const;
  const CrowdItems& crowd_items() const;
  // The whole scores of some of those.
  void score_crowd(std::span<const uint32_t> indices, Candidate* candidates) const;
  // Each term's name and value.
  std::vector<std::pair<const char*, float>> explain(Slot slot) const;
  // Calls action(candidate) with the whole score of each of any number of slots, in little memory.
  template <class Action>
  void score_each(std::span<const Slot> slots, Action action) const {
    in_chunks(slots, [&](size_t, std::span<const Slot> some) {
      Candidate candidates[Tastes::kChunk];
      score(some, candidates);
      add_timely({candidates, some.size()});
      for (const Candidate& candidate : std::span(candidates, some.size())) action(candidate);
    });
  }

  // The lasting part in two halves. The first is as if the user had never met the item, and few items need the second.
  void match(std::span<const Slot> slots, Match* matches) const;
  Match match(Slot slot) const {
    Match result;
    match({&slot, 1}, &result);
    return result;
  }
  void match_tastes(std::span<const Slot> slots, Match* matches) const {
    in_chunks(slots, [&](size_t at, std::span<const Slot> some) { tastes_.match(some, matches + at); });
  }
  void add_record(Candidate& candidate) const;
  // Whether the item must not be shown, but for its tags.
  bool is_barred(Slot slot) const { return is_barred(slot, profile().memory.find(slot)); }
  // False only for an item that needs no second half.
  bool may_have_record(Slot slot) const {
    return profile().memory.may_hold(slot) | has_listed_bars_ | (has_read_stories_ && stories().is_shared(slot));
  }
  void fetch_record(Slot slot) const { profile().memory.fetch(slot); }
  // What `match` adds to the taste.
  float item_terms(Slot slot) const { return model_.terms.sum(context_, slot); }
  // The user's record of an item whose `match` has this utility.
  Encounter encounter(const ItemRecord& record, float utility) const {
    if (tastes_.weight() != 1) utility += (1 / tastes_.weight() - 1) * (utility - item_terms(record.slot));
    return {record, record.exposure * odds(utility + profile().level)};
  }

  // Estimates the first half for one taste.
  class Estimator {
   public:
    Estimator(const Scorer& scorer, size_t taste);
    // Writes those of at most kMostEstimated items that may score above `least`, and returns how many.
    size_t operator()(std::span<const Slot> slots, float least, Candidate* candidates) const;
    size_t taste() const { return taste_; }
    float variance() const;
    // Narrow vectors are cheap to score, and their signs say too little. An item may then name another taste.
    bool is_exact() const { return scorer_.codes().width() == kBlock; }

   private:
    const Scorer& scorer_;
    size_t taste_;
    SignEstimate estimate_;
    float error_;
  };

  // Estimates what an update added to the first half, for items of one taste. Returns the variance of the estimates.
  float estimate_gains(const TasteChange& change, size_t taste, std::span<const Slot> slots, float* gains) const;
  // Carries whole scores through the update, given those gains and their variances.
  void apply_gains(const TasteChange& change, std::span<const float> gains, const float* doubts, const Mark* marks,
                   float* scores, float* variances) const;

  // What tells a search where to look, and how hard.
  size_t n_tastes() const { return tastes_.size(); }
  uint32_t step() const { return profile().step; }
  size_t n_met() const { return profile().memory.size(); }
  bool allows_repeats() const { return model_.repeat == Repeat::kLearn; }
  // What a taste seldom exceeds: among a few hundred items, and in the whole catalogue.
  float likely_taste() const;
  float highest_taste() const;
  const int16_t* query(size_t taste) const { return tastes_.query(taste); }
  // An ordinary item's score at this cosine to a taste, and the reverse.
  float score_at(size_t taste, float cosine) const { return cosine * tastes_.sharpness() + tastes_.bias(taste); }
  float cosine_for(size_t taste, float score) const { return (score - tastes_.bias(taste)) / tastes_.sharpness(); }
  bool is_close(size_t taste, Slot slot) const;
  std::vector<Slot> clicked_items() const;
  // Clicked items whose score may just have risen, since a repeat is due.
  struct DueRepeats {
    static constexpr size_t kOldFavourites = 8;  // cells of the memory that get their turn at each step

    std::span<const Slot> of_history;
    std::array<Slot, situation::kLags.size() + kOldFavourites> slots;
    size_t n_timely = 0, n = 0;  // those after the timely ones need a look only if a search has lost them
  };
  DueRepeats due_repeats() const;

  const Tastes& tastes() const { return tastes_; }
  const Codes& codes() const { return model_.catalogue.codes(); }
  float taste_weight() const { return tastes_.weight(); }
  float optimism() const { return optimism_; }

 private:
  Scorer(const Model& model, const Settings& settings, const User& user, float taste_weight)
      : model_(model),
        context_{model.catalogue, settings, model.effects, user},
        tastes_(context_, taste_weight),
        has_timely_(model.crowd.published.timely),
        has_listed_bars_(!user.old_clicks.empty() || !user.bars.items.empty()),
        has_read_stories_(!user.bars.editions.empty()) {}

  // Calls action(timely) under the crowd's lock.
  template <class Action>
  void with_timely(Action action) const;
  void score_unfeatured(std::span<const uint32_t> indices, Candidate* candidates) const;
  void feature(CrowdItems& items, std::span<const float> reaches) const;
  float featured(Slot slot) const;
  float taste_at(float spreads) const;

  template <class Action>
  static void in_chunks(std::span<const Slot> slots, Action action) {
    for (size_t at = 0; at < slots.size(); at += Tastes::kChunk)
      action(at, slots.subspan(at, std::min(Tastes::kChunk, slots.size() - at)));
  }
  bool is_barred(Slot slot, const ItemRecord* record) const;
  const Stories& stories() const { return model_.catalogue.stories(); }
  const Profile& profile() const { return context_.user.profile; }

  const Model& model_;
  Context context_;
  Tastes tastes_;
  bool has_timely_, has_listed_bars_, has_read_stories_;
  float optimism_ = 0;
  std::optional<double> now_;
  // Worked out when first needed.
  mutable std::optional<Timely> timely_;
  mutable std::optional<CrowdItems> crowd_;
};

}  // namespace pyrec
