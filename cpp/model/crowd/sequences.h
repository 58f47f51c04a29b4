// Users' clicks in order, from which a refit counts every item's neighbours exactly.
#pragma once

#include "model/crowd/neighbours.h"

namespace pyrec {

class Sequences {
 public:
  // A sparse matrix, by rows.
  struct Pairs {
    std::vector<int64_t> starts{0};
    std::vector<Slot> slots;
    std::vector<float> counts;
  };

  void add(std::span<const Slot> clicks);
  // A count may leave out a user's last n clicks.
  void hold_out(size_t user, size_t n) { held_from_[user] = starts_[user + 1] - static_cast<uint32_t>(n); }

  size_t size() const { return held_from_.size(); }
  size_t n_clicks() const { return slots_.size(); }
  std::span<const Slot> operator[](size_t user) const {
    return {&slots_[starts_[user]], starts_[user + 1] - starts_[user]};
  }
  size_t n_held_out(size_t user) const { return starts_[user + 1] - held_from_[user]; }

  // `pairs` gets more of each item's neighbours than `Neighbours` keeps, with their counts as one number.
  Neighbours count(const Catalogue& catalogue, bool with_held_out, Pairs* pairs = nullptr) const;

 private:
  std::vector<Slot> slots_;
  std::vector<bool> is_first_;  // of the user's clicks on the item
  std::vector<uint32_t> starts_{0}, held_from_;
};

}  // namespace pyrec
