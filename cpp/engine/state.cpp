#include "engine/state.h"

#include <utility>

#include "engine/refitter.h"
#include "model/user/learner.h"

namespace pyrec {
namespace {

// Forgets the items that have gone, but for the ids of those that the user clicked or blocked.
void forget_removed(const Catalogue& catalogue, StoredUser& user, uint64_t since) {
  const Removals& removals = catalogue.removals();
  const auto gone = [&](Slot slot) { return removals.since(slot, since); };
  const auto keep_id = [&](Array<uint64_t>& ids, Slot slot) {
    if (const auto id = gone(slot) ? removals.id_at(slot, since) : std::nullopt) ids.push_back(*id);
  };
  Blocklist& blocklist = user.blocklist;
  for (Array<uint64_t>* ids : {&blocklist.removed_clicks, &blocklist.removed_blocks})
    std::erase_if(*ids,
                  [&](uint64_t id) { return !removals.holds(id) && catalogue.ids().find_hash(id) == IdMap::kMissing; });
  for (const ItemRecord& record : user.profile.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked) keep_id(blocklist.removed_clicks, record.slot);
  for (const Slot slot : user.old_clicks) keep_id(blocklist.removed_clicks, slot);
  for (const Slot slot : blocklist.items) keep_id(blocklist.removed_blocks, slot);
  user.forget(gone);
}

void recall_returned(const Model& model, StoredUser& user) {
  const auto recall = [&](Array<uint64_t>& ids, auto action) {
    std::erase_if(ids, [&](uint64_t id) {
      const uint32_t slot = model.catalogue.ids().find_hash(id);
      if (slot != IdMap::kMissing) action(slot);
      return slot != IdMap::kMissing;
    });
  };
  recall(user.blocklist.removed_clicks, [&](Slot slot) {
    Learner(Moment(model, user), user).recall_click(slot);
    user.log.mark_incomplete();
  });
  recall(user.blocklist.removed_blocks, [&](Slot slot) {
    Array<Slot>& blocked = user.blocklist.items;
    if (!user.blocklist.blocks_item(slot)) blocked.insert(std::ranges::upper_bound(blocked, slot), slot);
  });
}

// Applies the catalogue's changes since the user was last seen.
void follow_catalogue(const State& state, StoredUser& user) {
  const Catalogue& catalogue = state.model.catalogue;
  const uint64_t since = std::exchange(user.catalogue_version, catalogue.version());
  const Removals& removals = catalogue.removals();
  const bool any_returned = removals.any_returned_since(since);
  if (!user.pools.any() && !removals.any_since(since) && !any_returned) return;

  const bool is_far_behind = catalogue.version() - since > Catalogue::kChangesKept;
  std::vector<Slot> changed;
  for (uint64_t version = since; !is_far_behind && version < catalogue.version(); ++version)
    changed.push_back(catalogue.changed(version));
  const ItemMemory& memory = user.profile.memory;
  const auto was_met = [&](Slot slot) {
    return removals.since(slot, since) &&
           (memory.has_forgotten() || memory.find(slot) || user.blocklist.blocks_item(slot));
  };
  if (is_far_behind || std::ranges::any_of(changed, was_met)) forget_removed(catalogue, user, since);
  if (any_returned) recall_returned(state.model, user);
  if (is_far_behind || user.space_version != state.space_version) return user.pools.clear();

  for (Pool& pool : user.pools.all()) {
    pool.changed.insert(pool.changed.end(), changed.begin(), changed.end());
    pool.all_fit = false;
  }
  user.pools.drop_stale();
}

}  // namespace

StoredUser State::blank_user(const Id& id) const {
  StoredUser user;
  user.space_version = space_version;
  user.catalogue_version = model.catalogue.version();
  user.random = mix(seed) ^ id.hash();
  return user;
}

bool State::ensure_user(const Id& id) {
  if (const std::shared_lock shared(lock); users.find(id)) return true;
  const std::unique_lock exclusive(lock);
  if (!users.find(id) && !users.erasures.count(id)) users.insert(id, blank_user(id), width());
  return users.find(id);
}

std::optional<double> State::clock() const {
  const Crowd::Glance glance = model.crowd.glance();
  return glance.has_clock ? std::optional(glance.present) : std::nullopt;
}

void State::prepare_search(StoredUser& user) const {
  const Moment moment(model, user);
  if (moment.is_timely || moment.estimates->outside_share > 0 || user.profile.tastes.empty()) return;
  const LastingScore lasting(moment, optimism_of(moment));
  const ItemFilter filter(model.catalogue, {}, {});
  Query query{{.moment = moment,
               .objective = lasting,
               .pools = user.pools,
               .effort = model.settings.effort,
               .lasting = &lasting},
              filter,
              0};
  open_pool(query.search(), user);
}

void State::bring_up_to_date(StoredUser& user) const {
  if (user.catalogue_version != model.catalogue.version()) follow_catalogue(*this, user);
  if (user.space_version != space_version) rebuild_profile(*this, user);
}

}  // namespace pyrec
