// The user model: how an item is scored for a user, and what a slate teaches. docs/model.md has the equations.
#pragma once

#include <array>
#include <vector>

#include "catalogue.h"
#include "habits.h"
#include "settings.h"
#include "user.h"

namespace pyrec {

enum class Repeat : uint8_t { kNever, kLearn };

constexpr float kMaxBias = 8;

inline float odds(float logit) { return std::exp(std::clamp(logit, -30.0f, 20.0f)); }

// How well an item suits a user, before their memory of it.
struct Match {
  float utility;
  uint8_t taste;
};

// The item as it would score if the user had never met it.
inline Candidate fresh(Slot slot, Match match, float variance) {
  return {slot, match.utility, variance, {static_cast<uint8_t>(match.taste & 7), false, 0}};
}

// How an update changed the scores, so that a search can follow without scoring everything again.
class Motion {
 public:
  struct Shift {
    float bias = 0, length = 0;
    bool replaced = false;  // the taste is a new one
  };

  std::array<Shift, kMaxTastes> shifts;
  float level = 0;
  size_t clicked_taste = 0;
  int16_t* change(size_t taste, size_t width) { return changes_ + taste * width; }
  const int16_t* change(size_t taste, size_t width) const { return changes_ + taste * width; }

 private:
  alignas(64) int16_t changes_[kMaxTastes * kMaxDimension];
};

// One shown item as the model saw it, for a refit.
struct Impression {
  Slot slot;
  uint8_t taste;
  bool clicked;
  float exposure;
  float weight;  // the item's step on its taste
  float chance;  // of a click, as predicted
};

// A view of the shared state, made for each call.
class ClickModel {
 public:
  ClickModel(const Space& space, const Settings& settings, const Habits& habits, Repeat repeat)
      : codes_(space.codes),
        settings_(settings),
        habits_(habits),
        repeat_(repeat),
        spread_(space.spread),
        sharpness_(settings.sharpness / space.spread),
        optimism_(settings.exploration * settings.optimism) {}

  // The same model without exploration.
  ClickModel greedy() const {
    ClickModel model = *this;
    model.optimism_ = 0;
    return model;
  }

  const Codes& codes() const { return codes_; }
  const Settings& settings() const { return settings_; }
  const Habits& habits() const { return habits_; }
  Repeat repeat() const { return repeat_; }
  float sharpness(const Beliefs& beliefs) const { return sharpness_ * beliefs.gain; }
  float spread() const { return spread_; }
  float optimism() const { return optimism_; }
  const int16_t* query(const Beliefs& beliefs, size_t taste) const { return &beliefs.queries[taste * codes_.width()]; }

  // Many items at once are quicker than one at a time.
  void match(const Beliefs& beliefs, std::span<const Slot> slots, Match* matches) const {
    in_chunks(slots, [&](size_t at, std::span<const Slot> some) { match_chunk(beliefs, some, matches + at); });
  }
  Match match(const Beliefs& beliefs, Slot slot) const {
    Match result;
    match_chunk(beliefs, {&slot, 1}, &result);
    return result;
  }
  // Adds the user's memory of the item. The score becomes kBarred if the item must not be shown.
  void add_record(const User& user, Candidate& candidate) const;
  void score(const User& user, std::span<const Slot> slots, Candidate* candidates) const;
  // Calls action(candidate) for each of any number of slots, in little memory.
  template <class Action>
  void score_each(const User& user, std::span<const Slot> slots, Action action) const {
    in_chunks(slots, [&](size_t, std::span<const Slot> some) {
      Candidate candidates[kChunk];
      score(user, some, candidates);
      for (const Candidate& candidate : std::span(candidates, some.size())) action(candidate);
    });
  }

  // Gives a user with no beliefs those that their history suggests.
  void begin(User& user, std::span<const Slot> history) const;
  void begin_visit(User& user) const;
  void learn(User& user, const Feedback& feedback, Tally& tally, Motion& motion,
             std::vector<Impression>* impressions = nullptr) const;
  // Fits the tastes to the whole memory at once, which one pass over the slates only approximates.
  void polish(Beliefs& beliefs) const;

 private:
  static constexpr size_t kChunk = 128;
  template <class Action>
  static void in_chunks(std::span<const Slot> slots, Action action) {
    for (size_t at = 0; at < slots.size(); at += kChunk)
      action(at, slots.subspan(at, std::min(kChunk, slots.size() - at)));
  }

  void match_chunk(const Beliefs& beliefs, std::span<const Slot> slots, Match* matches) const;
  Trace& remember(User& user, Slot slot) const;
  void note_click(User& user, Trace& trace) const;
  size_t taste_for_click(Beliefs& beliefs, Slot slot, size_t best, Motion& motion) const;
  void learn_bare_click(User& user, Slot slot, Motion& motion) const;
  float split_cosine() const { return std::min(settings_.split * spread_, 0.5f); }

  const Codes& codes_;
  const Settings& settings_;
  const Habits& habits_;
  Repeat repeat_;
  float spread_, sharpness_, optimism_;
};

}  // namespace pyrec
