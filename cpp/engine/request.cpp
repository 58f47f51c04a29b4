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

}  // namespace

std::vector<Slot> known_slots(const IdMap& ids, std::span<const Id> items) {
  std::vector<Slot> slots;
  slots.reserve(items.size());
  ids.fetch_all(items);
  for (const Id& item : items)
    if (const uint32_t slot = ids.find(item); slot != IdMap::kMissing) slots.push_back(slot);
  return slots;
}

ResolvedRequest::ResolvedRequest(const State& state, const Request& request, const User& user, Slot subject)
    : catalogue_(state.model.catalogue),
      present_(present_of(state, request)),
      slate_(slate_length(state, request)),
      excluded_(exclusions(request, subject)),
      pins_(usable_pins(request, user, slate_.size())),
      constraints_(catalogue_, filter_for(request, user), excluded_, first_quota(request)) {}

std::vector<Slot> ResolvedRequest::exclusions(const Request& request, Slot subject) const {
  std::vector<Slot> slots = known_slots(catalogue_.ids(), request.excluded);
  if (subject != kNoSlot) slots.push_back(subject);
  return slots;
}

ResolvedRequest::Pins ResolvedRequest::usable_pins(const Request& request, const User& user, size_t k) const {
  Pins pins;
  if (request.pins.empty()) return pins;
  const SlotSet excluded(excluded_);
  const TagSet barred(catalogue_.labels(), request.filter.barred);
  SlotSet pinned(request.pins.size());
  const Labels& labels = catalogue_.labels();
  for (const auto& [position, item] : request.pins) {
    if (catalogue_.has_expired(item)) continue;
    const Slot slot = catalogue_.slot_of(item);
    if (!pinned.add(slot)) throw BadInput("the item " + item.quoted() + " is pinned twice");
    if (pins.size() < k && !excluded.contains(slot) && !barred.holds(slot) && !labels.is_held(slot, present_) &&
        !user.bars.blocks_item(slot) && !user.bars.blocks_tag_of(labels, slot))
      pins.emplace_back(position, slot);
  }
  return pins;
}

Filter ResolvedRequest::filter_for(const Request& request, const User& user) const {
  Filter filter = request.filter;
  filter.barred.insert(filter.barred.end(), user.bars.tags.begin(), user.bars.tags.end());
  filter.until = present_;
  return filter;
}

Quota ResolvedRequest::first_quota(const Request& request) const {
  Quota quota(catalogue_, request.caps);
  if (!excluded_.empty()) quota.bar_copies(excluded_);
  for (const auto& pin : pins_) quota.place(pin.second);
  return quota;
}

std::span<const Slot> ResolvedRequest::with_pins(size_t n) {
  for (const auto& [position, slot] : pins_) {
    const auto rest = slate_.first(n + 1).subspan(std::min(position, n));
    ++n;
    std::shift_right(rest.begin(), rest.end(), 1);
    rest[0] = slot;
  }
  return slate_.first(n);
}

void ResolvedRequest::add_pins(std::vector<double>& chances) const {
  for (const auto& pin : pins_)
    chances.insert(chances.begin() + static_cast<ptrdiff_t>(std::min(pin.first, chances.size())), 1);
}

IdList ResolvedRequest::ids(std::span<const Slot> slots) const {
  IdList list;
  list.reserve(slots.size());
  for (const Slot slot : slots) list.push_back(catalogue_.ids()[slot]);
  return list;
}

}  // namespace pyrec
