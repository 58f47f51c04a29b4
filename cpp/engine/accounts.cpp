#include "engine/accounts.h"

#include <sstream>

#include "engine/request.h"
#include "engine/steps.h"
#include "model/user/learner.h"

namespace pyrec {
namespace {

double clock_of(const Model& model) {
  const std::shared_lock shared(model.lock);
  return model.crowd.clock().time();
}

}  // namespace

void Accounts::begin(StoredUser& user, std::span<const Slot> history) const {
  if (history.size() > kMaxHistory) user.log.mark_incomplete();
  Learner(Moment(state_.model, user), user).begin(history);
}

void Accounts::add(const Id& id, std::span<const Id> history, bool skips_unknown) {
  // The search runs beside other calls. Should a refit come before the insert, it runs again.
  while (true) {
    std::shared_lock shared(state_.lock);
    StoredUser user = state_.blank_user(id);
    const std::vector<Slot> slots = slots_of(state_.model.catalogue, history, skips_unknown);
    begin(user, slots);
    note_removed(state_.model.catalogue, history, user.blocklist.removed_clicks);
    user.presence.add_history(clock_of(state_.model), slots.size());
    state_.prepare_search(user);
    shared.unlock();
    const std::unique_lock exclusive(state_.lock);
    if (user.space_version == state_.space_version) return state_.users.insert(id, std::move(user), state_.width());
  }
}

template <class Action>
void Accounts::change(const Id& id, Action action, bool revives) {
  while (true) {
    std::shared_lock shared(state_.lock);
    if (UserRecord* record = state_.users.find(id)) {
      const UserLock user(state_, *record);
      action(*user);
      return user->pools.clear();
    }
    const uint32_t times_erased = state_.users.erasures.count(id);
    if (times_erased && !revives) throw BadInput("user " + id.quoted() + " was erased; add_user adds them again");
    StoredUser user = state_.blank_user(id);
    action(user);
    shared.unlock();
    const std::unique_lock exclusive(state_.lock);
    if (user.space_version == state_.space_version && !state_.users.find(id) &&
        state_.users.erasures.count(id) == times_erased)
      return state_.users.insert(id, std::move(user), state_.width());
  }
}

void Accounts::join(StoredUser& user, const StoredUser& other) const {
  const bool is_cut = user.history.size() + other.history.size() > kMaxHistory;
  Learner(Moment(state_.model, user), user).absorb(other);
  if (is_cut) user.log.mark_incomplete();
  user.log.append(other.log);
  user.presence.absorb(other.presence, clock_of(state_.model));
  user.last_active = std::max(user.last_active, other.last_active);
}

void Accounts::add_history(const Id& id, std::span<const Id> items, bool skips_unknown) {
  change(id, [&](StoredUser& user) {
    std::vector<Slot> slots = slots_of(state_.model.catalogue, items, skips_unknown);
    note_removed(state_.model.catalogue, items, user.blocklist.removed_clicks);
    const SlotSet known(user.history);
    std::erase_if(slots, [&](Slot slot) { return known.contains(slot); });
    if (slots.empty()) return;
    user.presence.add_history(clock_of(state_.model), slots.size());
    if (user.profile.step == 0 && user.log.complete()) {  // a history alone is best learned from as a whole
      slots.insert(slots.begin(), user.history.begin(), user.history.end());
      user.profile = {};
      user.reading = {};
      return begin(user, slots);
    }
    StoredUser earlier = state_.blank_user(id);
    begin(earlier, slots);
    join(user, earlier);
  });
}

void Accounts::block(const Id& id, std::span<const Id> items, const Tags& tags) {
  change(id, [&](StoredUser& user) {
    user.blocklist.block(slots_of(state_.model.catalogue, items, false), tags);
    note_removed(state_.model.catalogue, items, user.blocklist.removed_blocks);
  });
}

void Accounts::dislike(const Id& id, const Id& item, std::optional<double> now) {
  const Catalogue& catalogue = state_.model.catalogue;
  if (item == kNoItem) throw BadInput("-1 cannot be disliked: it stands for no item");
  change(id, [&](StoredUser& user) {
    for (const Slot slot : slots_of(catalogue, {&item, 1}, false)) user.blocklist.dislike(catalogue, slot);
    note_removed(catalogue, {&item, 1}, user.blocklist.removed_blocks);
    if (now) pyrec::note_visit(state_, user, *now);
  });
}

void Accounts::unblock(const Id& id, std::span<const Id> items, Tags tags) {
  const Catalogue& catalogue = state_.model.catalogue;
  state_.with_user(id, [&](StoredUser& user) {
    for (const Id& item : items)
      if (catalogue.has_twin(item) && !catalogue.has_expired(item)) catalogue.slot_of(item);
    user.blocklist.unblock(catalogue, items, std::move(tags));
    user.pools.clear();
  });
}

void Accounts::remove(const Id& id, bool for_good) {
  const std::lock_guard changing(state_.changing);
  const std::unique_lock exclusive(state_.lock);
  if (!for_good || state_.users.find(id)) state_.users.remove(id);
  for_good ? state_.users.erasures.add(id) : state_.users.erasures.clear(id);
}

void Accounts::note_visit(const Id& id, double now) {
  state_.with_user(id, [&](StoredUser& user) { pyrec::note_visit(state_, user, now); });
}

bool Accounts::is_idle(UserRecord& record, Idleness idleness) const {
  std::unique_lock guard(record.lock);
  const double time = record.last_active();
  guard.unlock();
  if (time == Reading::kNever) return false;
  return time < idleness.anyone || (time < idleness.visitors && OpenUser(record, state_.width())->is_visitor());
}

IdList Accounts::idle(Idleness idleness) const {
  IdList ids;
  state_.for_each_user([&](const Id& id, UserRecord& record) {
    if (is_idle(record, idleness)) ids.push_back(id);
  });
  return ids;
}

IdList Accounts::remove_idle(std::span<const Id> ids, Idleness idleness) {
  constexpr size_t kAtOnce = 256;  // for which slates wait
  const std::lock_guard changing(state_.changing);
  IdList removed;
  for (size_t at = 0; at < ids.size(); at += kAtOnce) {
    const std::unique_lock exclusive(state_.lock);
    for (const Id& id : chunk_of(ids, at, kAtOnce)) {
      if (UserRecord* record = state_.users.find(id); !record || !is_idle(*record, idleness)) continue;
      state_.users.remove(id);
      state_.users.erasures.clear(id);
      removed.push_back(id);
    }
  }
  return removed;
}

uint32_t Accounts::erasures(const Id& id) const {
  const std::shared_lock shared(state_.lock);
  return state_.users.erasures.count(id);
}

void Accounts::merge(const Id& visitor, const Id& into) {
  const std::lock_guard changing(state_.changing);
  const std::unique_lock exclusive(state_.lock);
  UserRecord* other = state_.users.find(visitor);
  if (!other || visitor == into) return;
  const StoredUser moved = *UserLock(state_, *other);
  if (!state_.users.find(into)) state_.users.insert(into, state_.blank_user(into), state_.width());
  {
    const UserLock user(state_, state_.users.known(into));
    join(*user, moved);
    user->pools.clear();
  }
  state_.users.remove(visitor);
  state_.users.erasures.clear(visitor);
}

std::string Accounts::pack(const Id& id) const {
  return state_.with_user(id, [&](StoredUser user) {
    user.pools.clear();
    std::ostringstream out;
    Archive archive(out);
    user.transfer(archive, state_.model.catalogue.ids().extent(), state_.model.catalogue.codes().width());
    archive.finish();
    return std::move(out).str();
  });
}

void Accounts::absorb(const Id& id, const std::string& packed) {
  const Catalogue& catalogue = state_.model.catalogue;
  const auto add_other = [&](StoredUser& user) {
    std::istringstream in(packed);
    Archive archive(in);
    StoredUser other = state_.blank_user(id);
    other.transfer(archive, catalogue.ids().extent(), catalogue.codes().width());
    archive.finish();
    archive.require(other.catalogue_version <= catalogue.version(), "a user is ahead of the catalogue");
    state_.bring_up_to_date(other);
    join(user, other);
  };
  change(id, add_other, true);
}

std::vector<float> Accounts::plain_query(const int16_t* query) const {
  const Catalogue& catalogue = state_.model.catalogue;
  const size_t width = catalogue.codes().width();
  const std::vector<float>& metric = catalogue.space().metric;
  if (metric.empty()) return catalogue.projection().restore({query, query + width});
  std::vector<float> plain(width);
  for (size_t row = 0; row < width; ++row)
    for (size_t column = 0; column < width; ++column) plain[column] += query[row] * metric[row * width + column];
  return catalogue.projection().restore(plain);
}

UserFacts Accounts::facts(const Id& id) const {
  const Catalogue& catalogue = state_.model.catalogue;
  const auto ids = [&](std::span<const Slot> slots) {
    IdList list;
    for (const Slot slot : slots) list.push_back(catalogue.ids()[slot]);
    return list;
  };
  return state_.with_user(id, [&](const StoredUser& user) {
    state_.users.known(id);
    std::vector<Slot> shown;
    for (const ItemRecord& record : user.profile.memory.cells())
      if (record.slot != kNoSlot && !record.ever_clicked) shown.push_back(record.slot);
    std::ranges::sort(shown);
    std::vector<Slot> disliked;
    for (const uint64_t hash : user.blocklist.disliked)
      if (const Slot slot = catalogue.ids().find_hash(hash); slot != IdMap::kMissing) disliked.push_back(slot);
    UserFacts facts{ids(user.history),
                    ids(user.clicked_items()),
                    ids(shown),
                    ids(user.blocklist.items),
                    ids(disliked),
                    user.blocklist.tags,
                    {},
                    {},
                    {}};
    user.log.read([&] { facts.events.emplace_back(); },
                  [&](const Feedback& feedback) {
                    std::vector<Slot> clicks;
                    for (const uint32_t position : feedback.clicks) clicks.push_back(feedback.slate[position]);
                    facts.events.push_back({ids(feedback.slate), ids(clicks), feedback.bare, feedback.weight});
                  });
    const int16_t* query = user.profile.queries.data();
    for (const Taste& taste : user.profile.tastes) {
      facts.tastes.push_back({plain_query(query), taste.bias, taste.mass});
      query += catalogue.codes().width();
    }
    if (user.last_active != Reading::kNever) facts.last_active = user.last_active;
    return facts;
  });
}

}  // namespace pyrec
