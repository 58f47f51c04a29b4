// The Engine's methods that change the catalogue, and read it back.
#include "base/parallel.h"
#include "engine/engine.h"

namespace pyrec {
namespace {

std::vector<Slot> slots_of(const Catalogue& catalogue, std::span<const Id> ids) {
  std::vector<Slot> slots;
  for (const Id& id : ids) slots.push_back(catalogue.slot_of(id));
  return slots;
}

}  // namespace

void Engine::add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) {
  const std::lock_guard changing(state_.changing);
  catalogue().check_additions(vectors, ids, labels);
  // The searches of a group run side by side, and beside slates. The result does not depend on the threads.
  constexpr size_t kGroup = 64, kRowsPerThread = 4;
  for (size_t first = 0; first < ids.size();) {
    std::vector<Catalogue::Placement> placements(
        std::clamp<size_t>(catalogue().puts_until_check(), 1, std::min(kGroup, ids.size() - first)));
    const size_t worth = vectors.columns ? placements.size() / kRowsPerThread : 1;
    parallel_for(placements.size(), worth > 1 ? std::min(worth, default_threads()) : 1,
                 [&](size_t i) { placements[i] = catalogue().place(vectors, ids, first + i, i); });
    std::vector<Slot> slots;
    for (Catalogue::Placement& placement : placements) {
      const ModelLock exclusive(state_);
      const size_t before = catalogue().ids().size();
      const Slot slot =
          state_.model.catalogue.put(vectors, ids, labels, first + slots.size(), std::move(placement), slots);
      slots.push_back(slot);
      if (catalogue().ids().size() > before)
        state_.model.crowd.add_item(state_.model.catalogue, slot);
      else if (!labels.times.empty())
        state_.model.crowd.redate_item(state_.model.catalogue, slot);
    }
    first += slots.size();
    if (catalogue().puts_until_check() == 0) check_centre(state_);
  }
}

void Engine::check_items(std::optional<Matrix> vectors, std::span<const Id> ids, const NewLabels& labels) const {
  const std::shared_lock steady(state_.steady);
  if (vectors) return catalogue().check_additions(*vectors, ids, labels);
  labels.check(ids.size());
  slots_of(catalogue(), ids);
}

void Engine::remove_items(std::span<const Id> ids) {
  const std::lock_guard changing(state_.changing);
  for (const Slot slot : slots_of(catalogue(), ids)) {
    if (!catalogue().ids().in_use(slot)) continue;
    const bool tells_users = catalogue().removals().must_reach_users(catalogue().ids());
    if (tells_users) state_.for_each_user([this](const Id&, UserRecord& user) { UserLock{state_, user}; });
    const ModelLock exclusive(state_);
    if (tells_users) state_.model.catalogue.note_removals_reached_users();
    state_.model.catalogue.remove(slot);
    state_.model.crowd.remove_item(slot);
  }
}

void Engine::relabel_items(std::span<const Id> ids, const NewLabels& labels) {
  const std::lock_guard changing(state_.changing);
  labels.check(ids.size());
  for (size_t row = 0; const Slot slot : slots_of(catalogue(), ids)) {
    const ModelLock exclusive(state_);
    state_.model.catalogue.relabel(slot, labels, row++);
    if (!labels.times.empty()) state_.model.crowd.redate_item(state_.model.catalogue, slot);
  }
}

void Engine::set_fingerprints(std::span<const Id> ids, std::span<const uint64_t> values) {
  if (ids.size() != values.size()) throw BadInput("each item needs one fingerprint");
  const std::lock_guard changing(state_.changing);
  const std::vector<Slot> slots = slots_of(catalogue(), ids);
  const ModelLock exclusive(state_);
  for (size_t row = 0; row < slots.size(); ++row) state_.model.catalogue.set_fingerprint(slots[row], values[row]);
}

void Engine::set_captions(std::span<const Id> ids, std::span<const Caption> captions) {
  if (ids.size() != captions.size()) throw BadInput("each item needs one caption");
  const std::lock_guard changing(state_.changing);
  const std::vector<Slot> slots = slots_of(catalogue(), ids);
  const ModelLock exclusive(state_);
  for (size_t row = 0; row < slots.size(); ++row) state_.model.catalogue.set_caption(slots[row], captions[row]);
}

bool Engine::has_item(const Id& item) const {
  const std::shared_lock shared(state_.lock);
  return catalogue().ids().find(item) != IdMap::kMissing;
}

IdList Engine::unknown_items(std::span<const Id> ids, bool or_expired) const {
  IdMap unknown;
  for (const Id& id : ids) {
    const std::shared_lock shared(state_.lock);
    if (id != kNoItem && catalogue().ids().find(id) == IdMap::kMissing && unknown.find(id) == IdMap::kMissing &&
        (or_expired || !catalogue().has_expired(id)))
      unknown.add(id);
  }
  return IdList::in_use(unknown, 0, unknown.extent());
}

std::vector<std::optional<ItemFacts>> Engine::item_facts(std::span<const Id> ids) const {
  const std::shared_lock shared(state_.lock);
  std::vector<std::optional<ItemFacts>> all(ids.size());
  for (size_t row = 0; row < ids.size(); ++row) {
    const uint32_t slot = catalogue().ids().find(ids[row]);
    if (slot == IdMap::kMissing) continue;
    const auto tags = catalogue().labels().tags(slot);
    all[row] = {{tags.begin(), tags.end()},
                catalogue().labels().time(slot),
                catalogue().fingerprint(slot),
                catalogue().caption(slot)};
  }
  return all;
}

std::vector<float> Engine::item_vector(const Id& item) const {
  const std::shared_lock shared(state_.lock);
  return catalogue().vector_of(catalogue().slot_of(item));
}

IdList Engine::items_before(double time) const {
  const std::shared_lock shared(state_.lock);
  const Labels& labels = catalogue().labels();
  IdList ids;
  for (const Slot slot : labels.dated().first(labels.dated().size() - labels.since(time).size()))
    ids.push_back(catalogue().ids()[slot]);
  return ids;
}

std::pair<IdList, size_t> Engine::item_page(size_t first, size_t n) const {
  const std::shared_lock shared(state_.lock);
  const IdMap& ids = catalogue().ids();
  return {IdList::in_use(ids, first, std::min(first + n, ids.extent())), ids.extent()};
}

IdList Engine::item_ids() const { return item_page(0, kMaxItems).first; }

size_t Engine::n_items() const {
  const std::shared_lock shared(state_.lock);
  return catalogue().ids().size();
}

Tags Engine::unknown_tags(const Filter& filter) const {
  const std::shared_lock shared(state_.lock);
  Tags unknown;
  const auto check = [&](const Tags& tags) {
    std::ranges::copy_if(tags, std::back_inserter(unknown),
                         [&](auto& tag) { return !catalogue().labels().tagged(tag); });
  };
  std::ranges::for_each(filter.needed, check);
  check(filter.barred);
  return unknown;
}

bool Engine::has_times() const {
  const std::shared_lock shared(state_.lock);
  return !catalogue().labels().dated().empty();
}

uint64_t Engine::catalogue_version() const {
  const std::shared_lock shared(state_.lock);
  return catalogue().version();
}

}  // namespace pyrec
