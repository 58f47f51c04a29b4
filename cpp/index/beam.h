// A search of the graph from scratch, which finds the neighbours of an item or of a query.
#pragma once

#include <span>
#include <vector>

#include "index/graph.h"

namespace pyrec {

// The `breadth` live items nearest to a unit query that can be found from `starts`, nearest first, without `skipped`.
std::vector<Neighbour> nearest_to(const int16_t* query, const Codes& codes, const Graph& graph,
                                  std::span<const Slot> starts, size_t breadth, Slot skipped = kNoSlot);

// The same for an item, without itself.
inline std::vector<Neighbour> nearest_to(Slot item, const Codes& codes, const Graph& graph,
                                         std::span<const Slot> starts, size_t breadth) {
  int16_t query[kMaxDimension];
  codes.as_query(item, query);
  return nearest_to(query, codes, graph, starts, breadth, item);
}

}  // namespace pyrec
