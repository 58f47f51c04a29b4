// The neighbour graph: one layer of fixed degree, which starts as the bottom layer of an HNSW index.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "index/codes.h"

namespace pyrec {

struct Neighbour {
  float cosine;
  Slot slot;
  bool expanded = false;
};

// An item chooses the first half of its links, for closeness and variety. The second half leads back to the items
// that rank it highest among their own, so that even an outlier can be reached. An empty place holds the item itself.
// A link may lead to a free slot, or to whichever item took the slot next, until its turn comes to be renewed.
class Graph {
 public:
  static constexpr size_t kDegree = 32, kChosen = kDegree / 2;
  using Links = std::span<const Slot, kDegree>;

  Graph() = default;
  // Takes `degree` links for each item; a value that is no slot stands for no link.
  Graph(std::span<const uint32_t> links, size_t n, size_t degree);

  size_t size() const { return links_.size() / kDegree; }
  Links links(Slot slot) const { return Links(&links_[slot * kDegree], kDegree); }
  void fetch(Slot slot) const { prefetch(&links_[slot * kDegree], kDegree * sizeof(Slot)); }

  static constexpr size_t kQuick = 32, kUsual = 56, kBroad = 88;  // breadths of search
  // Chooses the links of a share of the items anew by searching this graph. The result does not depend on the threads.
  Graph relinked(const Codes& codes, size_t breadth, size_t threads, float share = 1) const;

  // The searches that an insert needs. They only read, so those of several inserts may run side by side.
  struct Insertion {
    std::vector<Neighbour> nearest;  // to the item, nearest first
    Slot renewed = kNoSlot;          // another item, whose turn it is to have its links chosen again
    std::array<Slot, kDegree> renewed_links;
  };
  // For an item with this unit vector that lies near `starts`, after `n_before` other inserts. It may be in `slot` now.
  Insertion plan(const Codes& codes, const int16_t* vector, std::span<const Slot> starts, Slot slot,
                 size_t n_before) const;
  // Links an item whose code was just set. `since` has the items that came after the plan was made.
  void insert(const Codes& codes, Slot slot, Insertion plan, std::span<const Slot> since);
  // Leads the links of an item's neighbours past it, once its code is erased.
  void bypass(const Codes& codes, Slot slot);

  void transfer(Archive& archive);

 private:
  Slot* row(Slot slot) { return &links_[slot * kDegree]; }
  void grow(size_t n);
  size_t rank_of(Slot link, Slot owner) const;
  void link_back(Slot slot, size_t rank);
  void set_links(const Codes& codes, Slot slot, std::span<const Slot, kDegree> chosen);

  Array<Slot> links_;
  uint32_t renewals_ = 0;
};

// Up to `n` slots spread evenly over the catalogue. They do the work of HNSW's upper layers and need no upkeep.
std::vector<Slot> entry_points(size_t extent, size_t n);

}  // namespace pyrec
