#include "search/opening.h"

#include "search/graph_search.h"
#include "search/sweep.h"

namespace pyrec {
namespace {

constexpr size_t kStarts = 16;      // of the user's clicks, whose links a walk starts from
constexpr size_t kSweptDepth = 10;  // items: enough for the first few slates

}  // namespace

void open_pool(PoolKeeper& keeper, const Space& space) {
  const Scorer& scorer = keeper.scorer();
  Pool& pool = keeper.pool();
  pool.optimism = scorer.optimism();
  pool.taste_weight = scorer.taste_weight();
  if (scorer.n_tastes() == 0) return;
  if (space.codes.size() <= keeper.capacity())
    return keeper.reconsider(entry_points(space.codes.size(), keeper.capacity()));

  const std::vector<Slot> clicked = scorer.clicked_items();
  if (scorer.allows_repeats()) keeper.reconsider(clicked);
  std::vector<Slot> starts = entry_points(clicked.size(), kStarts);
  for (Slot& start : starts) {
    start = clicked[start];
    pool.anchors[scorer.match(start).taste] = start;
  }
  // A walk serves many tastes poorly. Where the crowd has a say, it may well turn out that no taste needs a sweep.
  if (PoolKeeper::extra_tastes(scorer) && !scorer.has_timely()) {
    Sweep(keeper, space, nullptr).run(kSweptDepth);
  } else {
    GraphSearch(keeper, space.graph, nullptr).open(starts);
  }
}

}  // namespace pyrec
