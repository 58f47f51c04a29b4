// What a search maximises. It is the part of a score that vectors can lead to:
//
//   objective(i) = max over queries of (slope * cos(query, x_i) + bias) + prior(i), and then adjusted for a few items
#pragma once

#include <array>
#include <span>

#include "index/codes.h"
#include "model/candidate.h"
#include "model/crowd/estimates.h"

namespace pyrec {

// An item's value under the query that suits it best, without its prior.
struct Match {
  float utility;
  uint8_t query;
};

// What an item has for everyone: its appeal, optimism about that, and its freshness. kBarred for a free slot.
struct Prior {
  [[gnu::always_inline]] float operator()(Slot slot) const {
    const float appeal = appeal_weight * numbers.get(slot, Numbers::kAppeal),
                doubt = numbers.get(slot, Numbers::kDoubt);
    if (!ages) return appeal + for_doubt * doubt;
    const Estimates::Age& age = age_of(slot);
    return appeal + age.freshness + boldness * (age.boldness * doubt + age.lead);
  }
  // That of an untried item of the same age.
  float freshness(Slot slot) const { return ages ? age_of(slot).freshness + boldness * age_of(slot).lead : 0; }
  const Estimates::Age& age_of(Slot slot) const {
    return ages[Ageing::step_of(Ageing::age(std::bit_cast<uint32_t>(numbers.get(slot, Numbers::kBirth)), present))];
  }

  Numbers numbers;
  float appeal_weight = 1e-30f;  // never 0, so that a free slot stays barred
  float boldness = 0;
  float for_doubt = 0;  // in an old item
  const Estimates::Age* ages = nullptr;
  uint32_t present = 0;
};

// A view of the codes and the queries.
class Objective {
 public:
  static constexpr size_t kChunk = 128;       // items that are scored together
  static constexpr float kLikelySpreads = 5;  // the cosine that a taste seldom exceeds among a few hundred items

  // For a look-up, which has one unit query and no priors.
  Objective(const Codes& codes, const int16_t* query, float slope) : Objective(codes, query, 1, slope) {}

  const Codes& codes() const { return codes_; }
  size_t n_queries() const { return n_queries_; }
  const int16_t* query(size_t index) const { return queries_ + index * codes_.width(); }
  float slope() const { return slope_; }
  float bias(size_t index) const { return biases_[index]; }
  // The value of an ordinary item at this cosine to a query, and the reverse.
  float value_at(size_t index, float cosine) const { return slope_ * cosine + biases_[index]; }
  float cosine_for(size_t index, float value) const { return (value - biases_[index]) / slope_; }
  // The highest value of an ordinary item at this cosine.
  float most_at(float cosine) const;
  // Many items at once are quicker than one at a time.
  void match(std::span<const Slot> slots, Match* matches) const;
  Match match(Slot slot) const {
    Match result;
    match({&slot, 1}, &result);
    return result;
  }
  void score(std::span<const Slot> slots, Candidate* candidates) const;
  // Adds what is known of single items, such as that the user has read them. It serves estimates too.
  virtual void adjust(std::span<Candidate>) const {}

  Prior prior;

 protected:
  Objective(const Codes& codes, const int16_t* queries, size_t n_queries, float slope)
      : prior{codes.numbers()}, codes_(codes), queries_(queries), n_queries_(n_queries), slope_(slope) {}

  std::array<float, kMaxTastes> biases_{};

 private:
  template <class Write>
  void each_match(std::span<const Slot> slots, Write write) const;

  const Codes& codes_;
  const int16_t* queries_;
  size_t n_queries_;
  float slope_;
};

}  // namespace pyrec
