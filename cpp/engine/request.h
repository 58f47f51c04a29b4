// A request for items, with its ids turned into slots. The caller holds the state's lock.
#pragma once

#include "engine/calls.h"
#include "engine/state.h"
#include "policy/selection.h"

namespace pyrec {

// Items that were removed lately are passed over. Any other unknown one is an error, unless it is skipped too.
std::vector<Slot> slots_of(const Catalogue& catalogue, std::span<const Id> items, bool skips_unknown);
IdList ids_of(const IdMap& ids, std::span<const Slot> slots);

class ResolvedRequest {
  double present_;  // the time up to which items are published
  std::vector<Slot> excluded_;
  std::vector<std::pair<size_t, Slot>> pins_;

 public:
  // The request is for this user, whose lock the caller holds. `subject` is left out, with its copies.
  ResolvedRequest(const State& state, const Request& request, const User& user, Slot subject = kNoSlot);

  const ItemFilter filter;
  const Controls controls;
  const bool exact;
};

}  // namespace pyrec
