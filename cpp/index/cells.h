// The items in cells of alike ones, by k-means. A scan of the likeliest cells finds what no walk of the graph leads to.
//
// A cell keeps the signs of what its centre leaves of each member. They estimate a cosine more closely than the item's
// own signs do, and err in other ways, so an item that a walk underrates gets a second chance.
#pragma once

#include <span>
#include <vector>

#include "index/sign_blocks.h"

namespace pyrec {

class Cells {
 public:
  explicit Cells(size_t width = kBlock) : centres_(width) {}
  // The result does not depend on the threads.
  Cells(const Codes& codes, size_t threads);
  // The same from the cells that these items had in a space much like this one.
  Cells(const Cells& before, const Codes& codes, size_t threads);

  size_t size() const { return cells_.size(); }
  std::span<const Slot> members(size_t cell) const { return cells_[cell].members; }

  struct Prospect {
    float shortfall;  // of the cell's mean cosine, over its members' distance from their mean
    float to_centre;  // the query's cosine
    uint32_t cell;
  };
  // The cells are dealt into parts, so that a scan of them can be spread over several calls. These may wrap around.
  struct Parts {
    static constexpr size_t kAll = 8;
    float share() const { return static_cast<float>(count) / kAll; }
    size_t first, count;
  };
  // About n cells, by their chance of holding an item with this cosine to the query, the likeliest first.
  std::vector<Prospect> prospects(const ScanQuery& query, float cosine, size_t n, Parts parts = {0, Parts::kAll}) const;
  // The members of about n cells that are likeliest to hold items near the query.
  std::vector<Slot> members_near(const ScanQuery& query, size_t n) const;
  // For n of a cell's members from `first` on, writes the cosine that lies so many deviations above its estimate. Lists
  // those for which that exceeds `least`, and returns how many. Both lists need kSpare more places.
  size_t bound(const ScanQuery& query, const Prospect& prospect, size_t first, size_t n, float deviations, float least,
               float* cosines, uint32_t* places) const;
  void fetch(size_t cell) const;

  // For an item whose code was just set, or just erased. Cells split and dissolve as they grow and shrink.
  void insert(const Codes& codes, Slot slot);
  void remove(const Codes& codes, Slot slot);

  void transfer(Archive& archive, const Codes& codes);

 private:
  struct Cell {
    std::vector<Slot> members;  // ascending
    std::vector<float> along;   // their cosines to the centre
    SignBlocks residuals;
  };

  void resize(size_t n);
  uint16_t nearest(const Codes& codes, Slot slot) const;
  void assign(const Codes& codes, std::span<const Slot> slots, size_t threads);
  // Returns its place among the members.
  size_t join(Slot slot, size_t cell);
  void recentre(const Codes& codes, size_t cell);
  // Follows any change to a cell's centre, or to its members from `first` on.
  void encode(const Codes& codes, size_t cell, size_t first = 0);
  // Ends a build with rounds of k-means on all the items.
  void settle(const Codes& codes, size_t n_rounds, size_t threads);
  bool split(const Codes& codes, size_t cell);

  std::vector<Cell> cells_;
  Codes centres_;  // an empty cell's is all zeros
  SignBlocks centre_signs_;
  std::vector<float> lengths_;    // of each cell's mean
  std::vector<float> closeness_;  // 1 over its members' distance from that mean
  Array<uint16_t> cell_of_;
  uint64_t inserts_ = 0;
};

}  // namespace pyrec
