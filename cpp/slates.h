// Choosing one slate: from the user's pool where it suffices, and from the whole catalogue where it does not.
#pragma once

#include <span>

#include "search.h"

namespace pyrec {

struct Wishes {
  size_t k;
  std::span<const Slot> excluded;  // sorted
  const Filter& filter;
  bool exact;
};

// Writes up to k slots, best first, and returns how many.
size_t choose_slate(const Catalogue& catalogue, const ClickModel& model, User& user, const Wishes& wishes, Slot* slate);

// Gives a user whose pool is empty a full one.
void open_search(const Catalogue& catalogue, const ClickModel& model, User& user);

}  // namespace pyrec
