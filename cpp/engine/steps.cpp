#include "engine/steps.h"

#include <algorithm>
#include <bit>

#include "engine/request.h"
#include "engine/slates.h"
#include "model/crowd/crowd_learner.h"
#include "model/user/learner.h"
#include "retrieve/follow.h"

namespace pyrec {
namespace {

constexpr double kWildLead = 180 * 86400;  // seconds past the clock: more than a backlog explains

// An update that comes straight after its slate finds everything in cache.
thread_local const StoredUser* last_fetched = nullptr;

void fetch(StoredUser& user) {
  last_fetched = &user;
  user.pools.each([](Pool& pool) { pool.fetch(); });
  prefetch(user.profile.queries.data(), user.profile.queries.size() * sizeof(int16_t));
  prefetch(user.profile.tastes.data());
  user.profile.memory.fetch_if_small();
}

void end_idle_session(const State& state, StoredUser& user, std::optional<double> now) {
  const float gap = state.model.settings.session_gap;
  if (gap > 0 && now && *now - user.last_active > gap) start_session(state, user);
}

// A late event moves nothing back. A time that the clock has not believed, or has come back from, gives way.
void note_activity(const Clock& clock, StoredUser& user, std::optional<double> now) {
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

void fetch_for_update(const State& state, StoredUser& user, const Feedback& feedback) {
  if (&user == last_fetched) return;
  prefetch(&user, sizeof user);
  for (const Slot slot : feedback.slate) state.model.catalogue.codes().fetch(slot);
}

// The caller holds the user's lock.
bool learn_user(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts,
                std::span<Impression> shown) {
  if (&user != last_fetched) fetch(user);
  for (const Slot slot : feedback.slate) user.profile.memory.fetch(slot);
  user.log.fetch();
  const bool is_first = user.profile.level_variance == 0;
  TasteChange change;
  Learner(state.model, user).learn(feedback, counts, change, shown);
  user.pools.note_update();
  if (user.pools.any()) {
    state.each_search(user, [&](Search& search, const LastingScore& lasting) {
      follow_update(search, lasting, change, feedback);
      if (state.model.repeat == Repeat::kLearn && search.pool.size()) rescore_repeats(search, lasting);
    });
  }
  user.log.add(feedback);
  return is_first;
}

// Calls make(user, resolved request) with the user locked, or with a blank one.
template <class Make>
auto serve(const State& state, const Id& id, const Request& request, Make make) {
  const auto slate_for = [&](StoredUser& user) {
    ResolvedRequest resolved(state, request, user);
    end_idle_session(state, user, request.now);
    return make(user, resolved);
  };
  if (StoredUser* user = state.users.find(id)) {
    prefetch(user, sizeof *user);
    const UserLock locked(state, *user);
    fetch(*user);
    return slate_for(*user);
  }
  StoredUser stranger = state.blank_user(id);
  return slate_for(stranger);
}

}  // namespace

void start_session(const State& state, StoredUser& user) {
  if (user.profile.step == user.profile.session_start) return;
  Learner(state.model, user).begin_session();
  user.log.add_session();
  user.pools.clear();
  state.prepare_search(user);
}

bool may_be_bare(const Response& response) {
  return !response.clicked.items().empty() && response.slate.size() - std::ranges::count(response.slate, kNoItem) == 1;
}

ResolvedResponse::ResolvedResponse(const State& state, const Response& response, bool strict)
    : slots(response.slate.size()), clicks(response.clicked.items().size()) {
  const Catalogue& catalogue = state.model.catalogue;
  const IdMap& ids = catalogue.ids();
  ids.fetch_all(response.slate);
  size_t n = 0, n_clicks = 0;
  for (const Id& item : response.slate) {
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
  const bool is_slate = state.slate_size == 1 || state.model.crowd.published.single_slates;
  const bool bare = n_clicks && n == 1 && (response.from_outside || (!is_slate && may_be_bare(response)));
  feedback = {slots.first(n), clicks.first(n_clicks), bare, response.weight};
}

void fetch_ahead(StoredUser& user) {
  const std::lock_guard guard(user.lock);
  fetch(user);
  user.log.fetch();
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

void note_removed_clicks(const State& state, StoredUser* user, const Response& response) {
  if (!user) return;
  const UserLock locked(state, *user);
  note_removed(state.model.catalogue, response.clicked.items(), user->blocklist.removed_clicks);
}

void update_step(State& state, StoredUser* user, const Feedback& feedback, std::optional<double> now) {
  EffectCounts counts;
  if (!user || feedback.slate.empty()) {
    CrowdLearner(state.model).end_update();
  } else {
    fetch_for_update(state, *user, feedback);
    for (const Slot slot : feedback.slate) state.model.crowd.activity.fetch(slot);
    const UserLock locked(state, *user);
    end_idle_session(state, *user, now);
    if (feedback.bare) CrowdLearner(state.model).learn_bare_click(*user, feedback, now);
    Scratch<Impression, 64> shown(feedback.slate.size());
    const bool is_first = learn_user(state, *user, feedback, counts, shown);
    CrowdLearner crowd(state.model);
    if (!feedback.bare) crowd.learn_slate(*user, feedback, shown, is_first, now);
    note_activity(state.model.crowd.clock, *user, now);
    crowd.end_update();
  }
  state.model.effects.learn(counts, 1);
}

bool learn_user_half(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts,
                     std::span<Impression> shown, std::optional<double> now) {
  fetch_for_update(state, user, feedback);
  const UserLock locked(state, user);
  end_idle_session(state, user, now);
  return learn_user(state, user, feedback, counts, shown);
}

void learn_crowd_half(State& state, StoredUser* user, const Feedback& feedback, std::span<const Impression> shown,
                      bool is_first, std::optional<double> now) {
  if (!user || feedback.slate.empty()) return CrowdLearner(state.model).end_update();
  std::unique_lock guard(user->lock);
  if (user->space_version != state.space_version) {  // or a refit's rebuilt copy could replace what is learned here
    guard.unlock();
    UserLock{state, *user};
    guard.lock();
  }
  CrowdLearner crowd(state.model);
  crowd.learn_slate(*user, feedback, shown, is_first, now);
  note_activity(state.model.crowd.clock, *user, now);
  crowd.end_update();
}

}  // namespace pyrec
