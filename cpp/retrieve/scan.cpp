// The source of every item that passes the filter.
#include "retrieve/source.h"

namespace pyrec {

void scan(Query& query, Candidates& found) {
  const std::vector<Slot> slots = query.filter.fitting();
  found.reserve(slots.size());
  for (const Slot slot : slots)
    if (!query.filter.excludes(slot)) found.push_back(Candidate::unscored(slot));
}

}  // namespace pyrec
