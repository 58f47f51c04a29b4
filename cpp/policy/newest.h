// Of a story's copies, a list shows the newest, since it may correct the others.
#pragma once

#include "policy/quota.h"

namespace pyrec {

// The newest copy for which `may_show` holds, or else the item itself.
template <class Test>
Slot newest_copy(const Catalogue& catalogue, Slot slot, Test may_show) {
  const Stories& stories = catalogue.stories();
  if (!stories.is_shared(slot)) return slot;
  const auto recency = [&](Slot item) { return std::pair(catalogue.labels().time(item), item); };
  Slot newest = slot;
  for (const Slot copy : stories.members(stories.of(slot)))
    if (catalogue.labels().time(copy) > catalogue.labels().time(slot) && recency(copy) > recency(newest) &&
        may_show(copy))
      newest = copy;
  return newest;
}

// Puts each item's newest copy in its place, as far as the quota has room for it.
template <class Test>
void show_newest(const Catalogue& catalogue, const Quota& first_quota, std::span<Slot> slate, Test may_show) {
  for (size_t place = 0; catalogue.stories().is_on() && place < slate.size(); ++place) {
    slate[place] = newest_copy(catalogue, slate[place], [&](Slot copy) {
      if (!may_show(copy)) return false;
      Quota quota = first_quota;
      for (size_t other = 0; quota.has_caps() && other < slate.size(); ++other)
        if (other != place) quota.take(slate[other]);
      return quota.has_room(copy);
    });
  }
}

}  // namespace pyrec
