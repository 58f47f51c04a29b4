// The items nearest to a query or to an item, among those that pass a filter.
#pragma once

#include "index/beam.h"
#include "index/item_filter.h"

namespace pyrec {

// A view of the catalogue.
class Probe {
 public:
  // A caller's vector, which has a direction.
  Probe(const Catalogue& catalogue, std::span<const float> vector);
  Probe(const Catalogue& catalogue, Slot item);
  // A unit query in the engine's space.
  Probe(const Catalogue& catalogue, const int16_t* query);

  // Between the callers' own vectors; after a refit, in the space that it learned.
  float cosine(Slot slot) const;
  // Items that pass, among which the nearest n are likely to be. There are fewer than n only if no more pass.
  std::vector<Slot> around(const ItemFilter& filter, size_t n, float effort) const;

 private:
  void aim();
  std::vector<Slot> starts() const;
  void sweep(const ItemFilter& filter, size_t n, float effort, std::vector<Neighbour>& best) const;
  std::vector<Slot> scan(const ItemFilter& filter, size_t n) const;

  const Catalogue& catalogue_;
  const Codes& codes_;
  std::vector<int16_t> query_;
  std::vector<int16_t> guide_;  // what a search goes by
  Slot item_ = kNoSlot;
  float radius_ = 1;
  float shared_ = 0;  // the squared length of the centre: the more, the rougher the guide
};

}  // namespace pyrec
