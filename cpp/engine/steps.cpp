#include "engine/steps.h"

#include <algorithm>
#include <bit>

#include "engine/request.h"
#include "engine/slates.h"
#include "model/learning.h"
#include "model/user/learner.h"
#include "retrieve/follow.h"

namespace pyrec {
namespace {

constexpr double kWildLead = 180 * 86400;  // seconds past the clock: more than a backlog explains

// An update that comes straight after its slate finds everything in cache.
thread_local const UserRecord* last_served = nullptr;

void fetch(StoredUser& user) {
  prefetch(user.pools.all().data(), user.pools.all().size_bytes());
  prefetch(user.profile.queries.data(), user.profile.queries.size() * sizeof(int16_t));
  prefetch(user.profile.tastes.data());
  user.profile.memory.fetch_if_small();
  // The update that follows a slate writes to these.
  prefetch(user.reading.clicks.data(), user.reading.clicks.size() * sizeof(Reading::Click));
  user.log.fetch();
  for (Pool& pool : user.pools.all()) pool.fetch();
}

void end_idle_session(const State& state, StoredUser& user, std::optional<double> now) {
  const float gap = state.model.settings.session_gap;
  if (gap > 0 && now && *now - user.last_active > gap) start_session(state, user);
}

// A late event moves nothing back. A time that the clock has not believed, or has come back from, gives way.
void note_activity(const Clock& clock, StoredUser& user, std::optional<double> now, size_t n_clicks) {
  user.presence.add(clock.time_of(now), clock.time(), std::max(static_cast<float>(n_clicks), Presence::kVisit));
  if (!now) return;
  const double present = clock.to_real(clock.time());
  if (*now > user.last_active || (user.last_active > present + kWildLead && *now >= present)) user.last_active = *now;
}

void check_distinct(const IdMap& ids, std::span<const Slot> slots, const char* where) {
  constexpr size_t kFew = 8;  // items: comparing each pair is quicker than sorting
  const size_t n = slots.size();
  Scratch<Slot, 64> sorted(n);
  std::ranges::copy(slots, sorted.begin());
  if (n > kFew) std::ranges::sort(sorted);
  for (size_t i = 1; i < n; ++i)
    for (size_t j = n > kFew ? i - 1 : 0; j < i; ++j)
      if (sorted[i] == sorted[j]) throw BadInput("duplicate item id " + ids[sorted[i]].quoted() + where);
}

// Calls make(user, resolved request) with the user locked, or with a blank one.
template <class Make>
auto serve(const State& state, const Id& id, const Request& request, Make make) {
  const auto slate_for = [&](StoredUser& user) {
    ResolvedRequest resolved(state, request, user);
    end_idle_session(state, user, request.now);
    return make(user, resolved);
  };
  if (UserRecord* record = state.users.find(id)) {
    (last_served = record)->fetch();
    const UserLock user(state, *record);
    fetch(*user);
    return slate_for(*user);
  }
  StoredUser stranger = state.blank_user(id);
  return slate_for(stranger);
}

}  // namespace

void start_session(const State& state, StoredUser& user) {
  if (user.profile.step == user.profile.session_start) return;
  Learner(Moment(state.model, user), user).begin_session();
  user.log.add_session();
  user.pools.clear();
  state.prepare_search(user);
}

ResolvedResponse::ResolvedResponse(const State& state, const Response& response, bool strict)
    : slots(response.slate.size()), places(response.slate.size()), clicks(response.clicked.items().size()) {
  const Catalogue& catalogue = state.model.catalogue;
  const IdMap& ids = catalogue.ids();
  ids.fetch_all(response.slate);
  size_t n = 0, n_clicks = 0, seen = SIZE_MAX;
  for (const Id& item : response.slate) {
    places[n] = static_cast<uint32_t>(&item - response.slate.data());
    if (response.seen == places[n]) seen = n;
    const uint32_t slot = ids.find(item);
    if (slot == IdMap::kMissing &&
        (item == kNoItem || !strict || response.skips_unknown || catalogue.has_expired(item)))
      continue;
    slots[n++] = slot == IdMap::kMissing ? catalogue.slot_of(item) : slot;
  }
  if (strict) check_distinct(ids, slots.first(n), " in the slate");
  if (clicks.size() > kMaxClicks) throw BadInput("a slate may have at most " + std::to_string(kMaxClicks) + " clicks");
  bool any_click = false;
  for (const Id& item : response.clicked.items()) {
    if (item == kNoItem) continue;
    any_click = true;
    if (const size_t position = kernels().find(slots.data(), n, ids.find(item)); position < n) {
      clicks[n_clicks++] = static_cast<uint32_t>(position);
    } else if (std::ranges::find(response.slate, item) == response.slate.end()) {
      if (ids.find(item) == IdMap::kMissing && catalogue.has_twin(item)) catalogue.slot_of(item);
      throw BadInput("the clicked item " + item.quoted() + " is not in the slate");
    } else {
      has_removed_clicks = true;
    }
  }
  if (n_clicks > 1) {  // a double click is one click
    std::ranges::sort(clicks.first(n_clicks));
    n_clicks -= std::ranges::unique(clicks.first(n_clicks)).size();
  }
  if (any_click && n_clicks == 0) n = 0;
  // A place that was clicked was seen.
  const size_t n_seen = std::min(n, std::max<size_t>(seen, n_clicks ? clicks[n_clicks - 1] + 1 : 0));
  const Surface surface = response.seen && response.surface == Surface::kFeed ? Surface::kSeenFeed : response.surface;
  feedback = {slots.first(n_seen), clicks.first(n_clicks), response.from_outside, response.weight, surface,
              response.context,    places.first(n_seen)};
}

void fetch_ahead(UserRecord& record) {
  const std::lock_guard guard(record.lock);
  if (StoredUser* user = (last_served = &record)->unpacked()) fetch(*user);
}

void note_visit(const State& state, StoredUser& user, double now) {
  end_idle_session(state, user, now);
  user.last_active = std::max(user.last_active, now);
}

IdList recommend_step(const State& state, const Id& id, const Request& request) {
  return serve(state, id, request, [&](StoredUser& user, ResolvedRequest& resolved) {
    return ids_of(state.model.catalogue.ids(), make_slate(state, user, request, resolved).slots);
  });
}

// The time is in the seed so that a restart, which winds the count of draws back, does not repeat them.
DrawnSlate sample_step(State& state, const Id& id, const Request& request) {
  if (const size_t k = request.k.value_or(state.slate_size); k > kMaxDiverseSlate)
    throw BadInput("k must be at most " + std::to_string(kMaxDiverseSlate) + " for sample, not " + std::to_string(k));
  const uint64_t salt =
      mix(state.n_draws.fetch_add(1, std::memory_order_relaxed)) ^ std::bit_cast<uint64_t>(request.now.value_or(0));
  return serve(state, id, request, [&](StoredUser& user, ResolvedRequest& resolved) {
    Slate slate = make_slate(state, user, request, resolved, mix(mix(user.random) + salt));
    slate.chances.resize(slate.slots.size(), 1);  // without exploration, nothing is left to chance
    return DrawnSlate{ids_of(state.model.catalogue.ids(), slate.slots), std::move(slate.chances)};
  });
}

void update_step(State& state, UserRecord& record, const Response& response, const ResolvedResponse& resolved) {
  const Feedback& feedback = resolved.feedback;
  Model& model = state.model;
  for (const Slot slot : feedback.slate) model.crowd.activity().fetch(slot);
  for (const uint32_t position : feedback.clicks) model.catalogue.labels().fetch_keys(feedback.slate[position]);
  if (&record != last_served) {
    record.fetch();
    model.catalogue.codes().fetch(feedback.slate);
  }
  const UserLock locked(state, record);
  StoredUser& user = *locked;
  if (resolved.has_removed_clicks)
    note_removed(model.catalogue, response.clicked.items(), user.blocklist.removed_clicks);
  if (feedback.slate.empty()) return;
  for (const Slot slot : feedback.slate) user.profile.memory.fetch(slot);
  user.log.fetch();
  end_idle_session(state, user, response.now);

  std::vector<Slot> rivals;
  if (feedback.is_from_outside() && feedback.any_click() && !response.is_backfill) {
    std::shared_lock shared(model.lock);
    const uint64_t seed = ranker_wants_rivals(model) ? mix(model.crowd.n_events()) | 1 : 0;
    shared.unlock();
    if (seed) rivals = rivals_for(Moment(model, user, response.now, feedback.context), user.pools, seed);
  }
  {
    const std::lock_guard exclusive(model.lock);
    learn_event(model, user, feedback, response.now, rivals, response.is_backfill);
    note_activity(model.crowd.clock(), user, response.now, feedback.clicks.size());
  }
  user.log.add(feedback);
  if (!user.pools.any()) return;
  const Moment moment(model, user);
  for (Pool& pool : user.pools.all()) note_update(pool, moment, feedback);
  user.pools.drop_stale();
}

}  // namespace pyrec
