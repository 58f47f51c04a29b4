// The subjects of a user's clicks, for a varied slate.
//
// Tastes lean toward what the user reads most, which predicts the next click best but drowns a lesser interest. These
// stay apart, and an item is scored as if the nearest of them were a taste.
#pragma once

#include "index/item_filter.h"
#include "model/scorer.h"

namespace pyrec {

// A view, made for each slate.
class Interests {
 public:
  Interests(const Catalogue& catalogue, const User& user, const Scorer& scorer, size_t n_places);

  // Adds good items of each interest.
  void add_items(const ItemFilter& filter, std::vector<Slot>& slots) const;
  // Raises the options that suit an interest better than any taste, in full from a `diversity` of a half.
  void lift(std::span<Candidate> options, float diversity) const;

 private:
  const int16_t* query(size_t interest) const { return &queries_[interest * codes_.width()]; }
  void group(std::span<const Slot> clicks);
  void merge_down_to(size_t most);
  void aim(size_t interest);

  const Catalogue& catalogue_;
  const Codes& codes_;
  const Scorer& scorer_;
  std::vector<std::vector<Slot>> members_;
  std::vector<int16_t> queries_;  // a unit vector for each interest, end to end
  std::vector<float> lengths_;    // of the mean of each one's clicks
  std::vector<float> biases_;
};

}  // namespace pyrec
