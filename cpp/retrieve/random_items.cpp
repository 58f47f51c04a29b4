// The source for a user with no taste yet: a random sample of the catalogue.
#include "retrieve/source.h"

namespace pyrec {

void random_items(Query& query, Candidates& found) {
  constexpr size_t kSpareItems = 48;      // enough to find some that are unlike each other
  constexpr float kMostAppeal = 1;        // logits: a random item is unlikely to have more
  constexpr size_t kDrawsForAnItem = 64;  // past that, listing the items that pass is quicker than drawing blindly
  if (query.objective.n_queries() || query.floor >= kMostAppeal) return;
  const Codes& codes = query.objective.codes();
  const bool is_listed = query.filter.most_fitting() * kDrawsForAnItem / 2 < codes.size();
  const std::vector<Slot> listed = is_listed ? query.filter.fitting() : std::vector<Slot>();
  const size_t extent = is_listed ? listed.size() : codes.size(), n = std::min(query.n + kSpareItems, extent);
  for (size_t i = 0; found.size() < n && i < kDrawsForAnItem * n; ++i) {
    const uint32_t draw = below(mix(query.seed + i) >> 32, extent);
    if (const Slot slot = is_listed ? listed[draw] : draw; codes.live(slot)) offer(query, {&slot, 1}, found);
  }
}

}  // namespace pyrec
