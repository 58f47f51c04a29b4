// A request for items, with its ids turned into slots, and room for the answer. The caller holds the state's lock.
#pragma once

#include "base/scratch.h"
#include "engine/calls.h"
#include "engine/state.h"
#include "policy/constraints.h"

namespace pyrec {

// The slots of those ids that the catalogue has.
std::vector<Slot> known_slots(const IdMap& ids, std::span<const Id> items);

class ResolvedRequest {
 public:
  // The request is for this user, whose lock the caller holds. `subject` is left out, with its copies.
  ResolvedRequest(const State& state, const Request& request, const User& user, Slot subject = kNoSlot);

  const Constraints& constraints() const { return constraints_; }
  // The places that no pin has taken.
  std::span<Slot> slate() { return slate_.first(slate_.size() - pins_.size()); }
  // Puts the pins among the first n of those places, and returns the whole.
  std::span<const Slot> with_pins(size_t n);
  // Gives the pins a chance of 1, among the chances of the other places.
  void add_pins(std::vector<double>& chances) const;
  IdList ids(std::span<const Slot> slots) const;

 private:
  using Pins = std::vector<std::pair<size_t, Slot>>;

  std::vector<Slot> exclusions(const Request& request, Slot subject) const;
  Pins usable_pins(const Request& request, const User& user, size_t k) const;
  Filter filter_for(const Request& request, const User& user) const;
  Quota first_quota(const Request& request) const;

  const Catalogue& catalogue_;
  double present_;
  Scratch<Slot> slate_;
  std::vector<Slot> excluded_;
  Pins pins_;
  Constraints constraints_;
};

}  // namespace pyrec
