// The source for items that no taste leads to: the hot, the new, and what is read along with the user's last clicks.
#pragma once

#include <vector>

#include "base/scratch.h"
#include "index/item_filter.h"
#include "model/scorer.h"

namespace pyrec {

// The crowd's candidates that pass, with whole scores. Those that cannot be among the best `depth` are left out, which
// spares their vectors.
inline std::vector<Candidate> search_crowd(const Scorer& scorer, size_t depth, const ItemFilter& filter) {
  const CrowdItems& items = scorer.crowd_items();
  FeatureRows bounds(items.slots.size());
  for (size_t i = 0; i < bounds.size(); ++i) bounds[i] = filter.allows(items.slots[i]) ? items.untasted[i] : kBarred;
  return best_of(bounds, depth, scorer.likely_taste(), [&](std::span<const uint32_t> indices, Candidate* candidates) {
    scorer.score_crowd(indices, candidates);
  });
}

}  // namespace pyrec
