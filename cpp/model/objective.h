// What a search maximises. It is the part of a score that vectors can lead to:
//
//   objective(i) = max over queries of (slope * cos(query, x_i) + bias) + appeal(i), and then adjusted for a few items
#pragma once

#include <array>
#include <span>

#include "index/codes.h"
#include "model/candidate.h"

namespace pyrec {

// An item's value under the query that suits it best, without its appeal.
struct Match {
  float utility;
  uint8_t query;
};

// A view of the codes and the queries.
class Objective {
 public:
  static constexpr size_t kChunk = 128;  // items that are scored together

  // For a look-up, which has one unit query and heeds no appeal.
  Objective(const Codes& codes, const int16_t* query, float slope) : Objective(codes, query, 1, slope, false) {}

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
  // kBarred for a free slot.
  float appeal(Slot slot) const {
    const float appeal = codes_.appeal(slot);
    return heeds_appeal_ || appeal == kBarred ? appeal : 0;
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
  Objective(const Codes& codes, const int16_t* queries, size_t n_queries, float slope, bool heeds_appeal)
      : codes_(codes), queries_(queries), n_queries_(n_queries), slope_(slope), heeds_appeal_(heeds_appeal) {}

  std::array<float, kMaxTastes> biases_{};

 private:
  void match_chunk(std::span<const Slot> slots, Match* matches) const;

  const Codes& codes_;
  const int16_t* queries_;
  size_t n_queries_;
  float slope_;
  bool heeds_appeal_;
};

}  // namespace pyrec
