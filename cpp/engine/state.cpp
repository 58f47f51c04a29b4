#include "engine/state.h"

#include <utility>

#include "engine/refitter.h"

namespace pyrec {
namespace {

constexpr float kLeastPoolLeft = 0.75f;    // a share: with less, too few candidates are left to resume from
constexpr size_t kMostReconsidered = 512;  // items: opening the search again costs less than scoring more

// Applies the catalogue's changes since the user was last seen.
void follow_catalogue(const State& state, StoredUser& user) {
  const Catalogue& catalogue = state.model.catalogue;
  const uint64_t since = std::exchange(user.catalogue_version, catalogue.version());
  if (!user.pools.any() && !catalogue.any_removed_since(since)) return;
  const auto gone = [&](Slot slot) { return catalogue.removed_since(slot, since); };
  if (catalogue.version() - since > Catalogue::kChangesKept || user.space_version != state.space_version) {
    user.forget(gone);
    return user.pools.clear();
  }
  std::vector<Slot> changed;
  for (uint64_t version = since; version < catalogue.version(); ++version)
    changed.push_back(catalogue.changed(version));
  const ItemMemory& memory = user.profile.memory;
  if (std::ranges::any_of(changed, [&](Slot slot) {
        return gone(slot) && (memory.has_forgotten() || memory.find(slot) || user.bars.blocks_item(slot));
      }))
    user.forget(gone);
  if (changed.size() > kMostReconsidered) return user.pools.clear();
  state.each_pool(user, [&](PoolKeeper& keeper) {
    Pool& pool = keeper.pool();
    const auto candidates = static_cast<float>(pool.size());
    keeper.reconsider(changed);
    pool.all_fit = false;
    if (static_cast<float>(pool.size()) < kLeastPoolLeft * candidates) pool.clear();
  });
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
  const std::unique_lock exclusive(lock);
  if (!users.find(id) && !users.erasures.count(id)) users.insert(id, blank_user(id));
  return users.find(id);
}

std::optional<double> State::clock() const {
  const Clock& clock = model.crowd.clock;
  const std::shared_lock shared(model.crowd.lock);
  return clock.is_real() ? std::optional(clock.to_real(clock.time())) : std::nullopt;
}

void UserLock::catch_up(const State& state, StoredUser& user) {
  if (user.catalogue_version != state.model.catalogue.version()) follow_catalogue(state, user);
  if (user.space_version != state.space_version) rebuild_profile(state, user);
}

}  // namespace pyrec
