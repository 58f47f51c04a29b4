// The source of the newer copies of the candidates so far, since a list shows the newest item of a story.
#include "retrieve/source.h"

namespace pyrec {

void newer_copies(Query& query, Candidates& found) {
  const Stories& stories = query.model().catalogue.stories();
  const Labels& labels = query.model().catalogue.labels();
  for (const Slot slot : stories.is_on() ? query.offered : std::span<const Slot>())
    for (const Slot copy : stories.is_shared(slot) ? stories.members(stories.of(slot)) : std::span<const Slot>())
      if (labels.time(copy) > labels.time(slot)) offer(query, {&copy, 1}, found);
}

}  // namespace pyrec
