// The neighbours of a user's latest clicks, summed for each item. A pair of items a and b counts
//
//   n(a, b) / sqrt((n(a) + 6) * (n(b) + 6))
//
// and the sums over the clicks fade at several rates, so that the ranker can choose how far back to look.
#pragma once

#include "model/crowd/crowd.h"

namespace pyrec {

class CoReading {
 public:
  // Each has the four lanes of `Neighbours`.
  struct Sums {
    Four last, quick, slow;
  };

  // The clicks have the latest first.
  CoReading(const Catalogue& catalogue, const Crowd& crowd, std::span<const Reading::Click> clicks, double time);

  // Null for an item that is no neighbour.
  const Sums* find(Slot slot) const {
    const uint16_t row = cells_.empty() ? 0 : cells_[cell_of(slot)];
    return row ? &sums_[row - 1] : nullptr;
  }
  // The counts of the last click's neighbours, of which an item's are a share.
  Four last_totals() const { return last_totals_; }
  // The n that are likeliest to be read next, in no order.
  std::vector<Slot> best(size_t n) const;

 private:
  size_t cell_of(Slot slot) const {
    size_t cell = below(slot * 0x9e3779b1u, cells_.size());
    while (cells_[cell] && slots_[cells_[cell] - 1] != slot) cell = (cell + 1) & (cells_.size() - 1);
    return cell;
  }

  std::vector<uint16_t> cells_;  // a row, from 1
  std::vector<Slot> slots_;
  std::vector<Sums> sums_;
  Four last_totals_{};
};

}  // namespace pyrec
