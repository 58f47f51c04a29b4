#include "engine/request.h"

#include <chrono>

namespace pyrec {
namespace {

size_t slate_length(const State& state, const Request& request) {
  const size_t k = request.k.value_or(state.slate_size), most = request.diversity > 0 ? kMaxDiverseSlate : kMaxSlate;
  if (k > most)
    throw BadInput("k must be at most " + std::to_string(most) + (most < kMaxSlate ? " with diversity" : "") +
                   ", not " + std::to_string(k));
  if (!request.pins.empty() && request.pins.back().first >= k)
    throw BadInput("a pin's position, counting from 0, must be below k, which is " + std::to_string(k) + ", not " +
                   std::to_string(request.pins.back().first));
  return std::min(k, state.model.catalogue.ids().size());
}

// The time up to which items are published. The model's clock is that of the last event, so it lags the latest item.
double present_of(const State& state, const Request& request) {
  if (request.now) return *request.now;
  const Labels& labels = state.model.catalogue.labels();
  if (labels.dated().empty()) return Labels::kNoDate;
  const double real = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  return labels.latest_time() <= real ? real : std::max(real, state.clock().value_or(real));
}

std::vector<Slot> known_slots(const IdMap& ids, std::span<const Id> items) {
  std::vector<Slot> slots;
  slots.reserve(items.size());
  ids.fetch_all(items);
  for (const Id& item : items)
    if (const uint32_t slot = ids.find(item); slot != IdMap::kMissing) slots.push_back(slot);
  return slots;
}

std::vector<Slot> exclusions(const Catalogue& catalogue, const Request& request, Slot subject) {
  std::vector<Slot> slots = known_slots(catalogue.ids(), request.excluded);
  if (subject != kNoSlot) slots.push_back(subject);
  return slots;
}

// Exclusions of any kind win over a pin.
std::vector<std::pair<size_t, Slot>> usable_pins(const Catalogue& catalogue, const Request& request, const User& user,
                                                 std::span<const Slot> excluded, double present) {
  std::vector<std::pair<size_t, Slot>> pins;
  if (request.pins.empty()) return pins;
  const Labels& labels = catalogue.labels();
  const SlotSet is_excluded(excluded);
  const TagSet barred(labels, request.filter.barred);
  SlotSet pinned(request.pins.size());
  for (const auto& [position, item] : request.pins) {
    if (catalogue.has_expired(item)) continue;
    const Slot slot = catalogue.slot_of(item);
    if (!pinned.add(slot)) throw BadInput("the item " + item.quoted() + " is pinned twice");
    if (!is_excluded.contains(slot) && !barred.holds(slot) && !labels.is_held(slot, present) &&
        !user.blocklist.blocks_item(slot) && !user.blocklist.blocks_tag_of(labels, slot))
      pins.emplace_back(position, slot);
  }
  return pins;
}

Filter filter_for(const Request& request, const User& user, double present) {
  Filter filter = request.filter;
  filter.barred.insert(filter.barred.end(), user.blocklist.tags.begin(), user.blocklist.tags.end());
  filter.until = present;
  return filter;
}

}  // namespace

std::vector<Slot> slots_of(const Catalogue& catalogue, std::span<const Id> items, bool skips_unknown) {
  std::vector<Slot> slots = known_slots(catalogue.ids(), items);
  for (const Id& item : items.first(skips_unknown || slots.size() == items.size() ? 0 : items.size()))
    if (item != kNoItem && !catalogue.has_expired(item)) catalogue.slot_of(item);
  return slots;
}

IdList ids_of(const IdMap& ids, std::span<const Slot> slots) {
  IdList list;
  list.reserve(slots.size());
  for (const Slot slot : slots) ids.fetch(slot);
  for (const Slot slot : slots) list.push_back(ids[slot]);
  return list;
}

ResolvedRequest::ResolvedRequest(const State& state, const Request& request, const User& user, Slot subject)
    : present_(present_of(state, request)),
      excluded_(exclusions(state.model.catalogue, request, subject)),
      pins_(usable_pins(state.model.catalogue, request, user, excluded_, present_)),
      filter(state.model.catalogue, filter_for(request, user, present_), excluded_),
      controls{slate_length(state, request), request.boosts, request.caps, pins_, excluded_},
      exact(request.exact) {}

}  // namespace pyrec
