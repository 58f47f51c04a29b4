// A search of the graph from scratch, which finds an item's neighbours.
#pragma once

#include <span>
#include <vector>

#include "index/graph.h"

namespace pyrec {

struct Neighbour {
  float cosine;
  Slot slot;
  bool expanded = false;
};

// The `breadth` live items nearest to `item` that can be found from `starts`, nearest first, without the item itself.
std::vector<Neighbour> nearest_to(Slot item, const Codes& codes, const Graph& graph, std::span<const Slot> starts,
                                  size_t breadth);

}  // namespace pyrec
