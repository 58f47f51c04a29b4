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
  // What the item has for everyone: its appeal, optimism about that, and its freshness. kBarred for a free slot.
  float prior(Slot slot) const {
    const Standing item = codes_.standing(slot);
    if (!ages_) return appeal_weight_ * item.appeal + boldness_ * old_.boldness * item.doubt;
    const Estimates::Age& age = ages_[Ageing::step_of(Ageing::age(item.birth, present_))];
    return appeal_weight_ * item.appeal + age.freshness + boldness_ * (age.boldness * item.doubt + age.lead);
  }
  // The prior of an untried item of the same age.
  float freshness(Slot slot) const {
    if (!ages_) return 0;
    const Estimates::Age& age = ages_[Ageing::step_of(Ageing::age(codes_.standing(slot).birth, present_))];
    return age.freshness + boldness_ * age.lead;
  }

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

 protected:
  Objective(const Codes& codes, const int16_t* queries, size_t n_queries, float slope)
      : codes_(codes), queries_(queries), n_queries_(n_queries), slope_(slope) {}

  std::array<float, kMaxTastes> biases_{};
  float appeal_weight_ = 1e-30f;  // never 0, so that a free slot stays barred
  float boldness_ = 0;
  const Estimates::Age* ages_ = nullptr;
  Estimates::Age old_{};
  uint32_t present_ = 0;

 private:
  void match_chunk(std::span<const Slot> slots, Match* matches) const;

  const Codes& codes_;
  const int16_t* queries_;
  size_t n_queries_;
  float slope_;
};

}  // namespace pyrec
