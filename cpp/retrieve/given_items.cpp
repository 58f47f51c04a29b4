// The source of the caller's own candidates.
#include "retrieve/source.h"

namespace pyrec {

void given_items(Query& query, Candidates& found) { offer(query, query.given, found); }

}  // namespace pyrec
