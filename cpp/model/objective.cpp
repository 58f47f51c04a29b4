#include "model/objective.h"

namespace pyrec {

float Objective::most_at(float cosine) const {
  return n_queries_ ? slope_ * cosine + std::ranges::max(std::span(biases_).first(n_queries_)) : 0;
}

void Objective::match_chunk(std::span<const Slot> slots, Match* __restrict matches) const {
  if (n_queries_ == 0) return void(std::fill_n(matches, slots.size(), Match{0, 0}));
  // Where rows lie close together, as in a scan, the CPU's own fetching is quicker.
  const bool is_dense = slots.size() == kChunk && slots.back() - slots.front() < 2 * kChunk;
  for (size_t i = 0; !is_dense && i < slots.size(); ++i) codes_.fetch(slots[i]);
  Products products[kChunk];
  codes_.dots(queries_, n_queries_, slots, products);
  const float per_unit = slope_ / kUnit;
  for (size_t i = 0; i < slots.size(); ++i) matches[i] = {kBarred, 0};
  for (uint8_t index = 0; index < n_queries_; ++index) {
    const float offset = biases_[index];
    for (size_t i = 0; i < slots.size(); ++i) {
      const float utility = static_cast<float>(products[i][index]) * (per_unit * codes_.scale(slots[i])) + offset;
      // The queries come in rising order, so this needs no branch.
      matches[i].query = std::max(matches[i].query, static_cast<uint8_t>(index * (utility > matches[i].utility)));
      matches[i].utility = std::max(matches[i].utility, utility);
    }
  }
}

void Objective::match(std::span<const Slot> slots, Match* matches) const {
  for (size_t at = 0; at < slots.size(); at += kChunk) match_chunk(chunk_of(slots, at, kChunk), matches + at);
}

void Objective::score(std::span<const Slot> slots, Candidate* candidates) const {
  for (size_t at = 0; at < slots.size(); at += kChunk) {
    const auto some = chunk_of(slots, at, kChunk);
    Match matches[kChunk];
    match_chunk(some, matches);
    for (size_t i = 0; i < some.size(); ++i)
      candidates[at + i] = {some[i], matches[i].utility + prior(some[i]), 0, Mark(matches[i].query)};
    adjust({candidates + at, some.size()});
  }
}

}  // namespace pyrec
