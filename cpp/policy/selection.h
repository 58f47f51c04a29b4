// The last stage of a list, and the one place that decides its order.
//
//   value(i) = score(i) + boost(i) + noise(i) - penalty * (its cosine to the nearest pick so far)
//
// Pins take their places first. Each other place, from the top, goes to an option that the quota has room for:
//
//   greedy    the one with the highest value, where the penalty is 0
//   diverse   the same with a penalty: maximal marginal relevance (Carbonell and Goldstein 1998)
//   sampled   one of the n left, with the chance (1 - even) * softmax(value / temperature) + even / n
#pragma once

#include "base/slot_set.h"
#include "model/candidate.h"
#include "policy/boosts.h"
#include "policy/quota.h"

namespace pyrec {

struct Order {
  struct Sampling {
    float temperature, even;
  };

  float penalty = 0;  // logits, for a cosine of 1
  float noise = 0;    // logits: a standard deviation
  std::optional<Sampling> sampling = {};
  uint64_t seed = 0;
};

// What the caller asks of a list, beside its filter.
struct Controls {
  size_t k;
  const Boosts& boosts;
  std::span<const TagCap> caps;
  std::span<const std::pair<size_t, Slot>> pins;  // by ascending position
  std::span<const Slot> excluded;
};

struct Slate {
  std::vector<Slot> slots;
  std::vector<double> chances;  // of a sampled slate: each item's, given those before it
};

// Candidates are offered in rounds. A round fills as many places as it can, and the next goes on from there.
class Selection {
 public:
  Selection(const Catalogue& catalogue, const Controls& controls, const Order& order);

  // How many of the best candidates a first round should find.
  size_t n_wanted() const;
  void begin_round(size_t n_wanted);
  // The sources may have missed better items than those below the floor, so only an `assured` one is picked from there.
  void offer(std::span<const Candidate> candidates, bool assured = false);
  // Drops the candidates that this round has had, and repeats, so that each is scored once.
  void drop_offered(Candidates& candidates) const;
  std::span<const Slot> offered() const { return offered_; }
  // With `everything`, nothing was missed. Returns whether the slate is full.
  bool end_round(bool everything);

  Tags full_tags() const { return quota_.full_tags(); }
  Slate slate() &&;

 private:
  struct Option {
    bool operator<(const Option& other) const {
      return value < other.value || (value == other.value && slot > other.slot);
    }

    float value, score;
    Slot slot;
    uint16_t n_compared;  // the picks that its value allows for
    bool is_assured, competes;
  };

  bool is_full() const { return slate_.slots.size() == n_places_; }
  float floor() const;
  void prefer_newest_copies();
  void compare_with_picks(Option& option) const;
  void pick_best(std::span<Option> options);
  void draw(std::span<Option> options);
  void take(Slot slot);

  const Catalogue& catalogue_;
  const Controls& controls_;
  Order order_;
  size_t n_places_, n_wanted_ = 0;
  Quota quota_;
  Slate slate_;
  std::vector<int16_t> picked_vectors_;  // end to end, if there is a penalty
  std::vector<Option> options_;
  std::vector<Slot> offered_;
};

}  // namespace pyrec
