// Splitting a history into the tastes behind it.
#pragma once

#include <span>
#include <vector>

#include "index/codes.h"

namespace pyrec {

struct Topic {
  std::vector<int16_t> query;
  float size;  // how many of the items it stands for, drawn toward an equal share
  float mass;  // the length of their sum
};

// At most `most` topics. Items with a cosine of `split` or more tend to share one. Each topic's query also leans
// toward the rest of the history: with up to three items by `blend`, and with more by how loose the topic is. A query
// that many items support is turned away from what the rest of the catalogue has too.
std::vector<Topic> find_topics(const Codes& codes, std::span<const Slot> history, size_t most, float split, float blend,
                               float spread);

}  // namespace pyrec
