#include "model/objective.h"

namespace pyrec {

float Objective::most_at(float cosine) const {
  return n_queries_ ? slope_ * cosine + std::ranges::max(std::span(biases_).first(n_queries_)) : 0;
}

// Calls write(index, match) for at most kChunk items.
template <class Write>
void Objective::each_match(std::span<const Slot> slots, Write write) const {
  const size_t n_queries = n_queries_;
  if (n_queries == 0) {
    for (size_t i = 0; i < slots.size(); ++i) write(i, Match{0, 0});
    return;
  }
  // Where rows lie close together, as in a scan, the CPU's own fetching is quicker.
  if (slots.size() < kChunk || slots.back() - slots.front() >= 2 * kChunk) codes_.fetch(slots);
  Products products[kChunk];
  codes_.dots(queries_, n_queries, slots, products);
  const Numbers numbers = codes_.numbers();
  const float per_unit = slope_ / kUnit, first_bias = biases_[0];
  for (size_t i = 0; i < slots.size(); ++i) {
    const float scale = per_unit * numbers.get(slots[i], Numbers::kScale);
    float best = static_cast<float>(products[i][0]) * scale + first_bias;
    size_t query = 0;
    for (size_t index = 1; index < n_queries; ++index) {
      const float utility = static_cast<float>(products[i][index]) * scale + biases_[index];
      query = std::max(query, index * (utility > best));  // the queries come in rising order, so this needs no branch
      best = std::max(best, utility);
    }
    write(i, Match{best, static_cast<uint8_t>(query)});
  }
}

void Objective::match(std::span<const Slot> slots, Match* matches) const {
  for (size_t at = 0; at < slots.size(); at += kChunk)
    each_match(chunk_of(slots, at, kChunk), [=](size_t i, Match match) { matches[at + i] = match; });
}

void Objective::score(std::span<const Slot> slots, Candidate* candidates) const {
  for (size_t at = 0; at < slots.size(); at += kChunk) {
    const auto some = chunk_of(slots, at, kChunk);
    each_match(some, [=, prior = prior](size_t i, Match match) {
      candidates[at + i] = {some[i], match.utility + prior(some[i]), 0, Mark(match.query)};
    });
    adjust({candidates + at, some.size()});
  }
}

}  // namespace pyrec
