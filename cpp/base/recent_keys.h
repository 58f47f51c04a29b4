// The latest so many 64-bit keys, as a set. The service knows an event that comes again by its key.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/basics.h"

namespace pyrec {

class RecentKeys {
 public:
  explicit RecentKeys(uint32_t most) : most_(std::max(most, 1u)), cells_(2, kEmpty) {}

  bool contains(uint64_t key) const { return cells_[cell_of(key)] != kEmpty; }

  // Returns whether it is new.
  bool add(uint64_t key) {
    if (contains(key)) return false;
    if (ring_.size() < most_) {
      if (2 * ring_.size() + 2 > cells_.size()) grow();
      cells_[cell_of(key)] = static_cast<uint32_t>(ring_.size());
      ring_.push_back(key);
    } else {
      erase(ring_[oldest_]);
      cells_[cell_of(key)] = oldest_;
      ring_[oldest_] = key;
      oldest_ = (oldest_ + 1) % most_;
    }
    return true;
  }

  std::vector<uint64_t> oldest_first() const {
    std::vector<uint64_t> keys(ring_.size());
    std::ranges::rotate_copy(ring_, ring_.begin() + oldest_, keys.begin());
    return keys;
  }

 private:
  static constexpr uint32_t kEmpty = ~0u;

  size_t next(size_t cell) const { return (cell + 1) & (cells_.size() - 1); }
  size_t cell_of(uint64_t key) const {
    size_t cell = next(mix(key));
    while (cells_[cell] != kEmpty && ring_[cells_[cell]] != key) cell = next(cell);
    return cell;
  }
  void grow() {
    cells_.assign(2 * cells_.size(), kEmpty);
    for (uint32_t place = 0; place < ring_.size(); ++place) cells_[cell_of(ring_[place])] = place;
  }
  // Later entries of the run are placed again, so that no lookup stops at the gap.
  void erase(uint64_t key) {
    size_t cell = cell_of(key);
    cells_[cell] = kEmpty;
    while (cells_[cell = next(cell)] != kEmpty) {
      const uint32_t place = std::exchange(cells_[cell], kEmpty);
      cells_[cell_of(ring_[place])] = place;
    }
  }

  uint32_t most_, oldest_ = 0;
  std::vector<uint64_t> ring_;
  std::vector<uint32_t> cells_;  // places in the ring, by open addressing
};

}  // namespace pyrec
