#include "engine/steps.h"

#include <algorithm>

#include "engine/slates.h"
#include "model/crowd_learner.h"
#include "model/learner.h"

namespace pyrec {
namespace {

// An update that comes straight after its slate finds everything in cache.
thread_local const StoredUser* last_fetched = nullptr;

void fetch(StoredUser& user) {
  last_fetched = &user;
  user.pools.each([](Pool& pool) { pool.fetch(); });
  prefetch(user.profile.queries.data(), user.profile.queries.size() * sizeof(int16_t));
  prefetch(user.profile.tastes.data());
  user.profile.memory.fetch_if_small();
}

std::vector<Slot> known_slots(const IdMap& ids, std::span<const Id> items) {
  std::vector<Slot> slots;
  slots.reserve(items.size());
  for (const Id& item : items) ids.fetch_cell(item);
  for (const Id& item : items) ids.fetch_entry(item);
  for (const Id& item : items)
    if (const uint32_t slot = ids.find(item); slot != IdMap::kMissing) slots.push_back(slot);
  return slots;
}

size_t slate_length(const State& state, const Request& request) {
  const size_t k = request.k.value_or(state.slate_size);
  if (k > kMaxSlate) throw BadInput("k must be at most " + std::to_string(kMaxSlate) + ", not " + std::to_string(k));
  return std::min(k, state.model.catalogue.ids().size());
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
  if (user.pools.any()) state.each_pool(user, [&](PoolKeeper& keeper) { keeper.follow(change, feedback); });
  user.log.add(feedback);
  return is_first;
}

}  // namespace

ResolvedRequest::ResolvedRequest(const State& state, const Request& request)
    : item_ids(state.model.catalogue.ids()),
      excluded(known_slots(item_ids, request.excluded)),
      constraints(state.model.catalogue.labels(), item_ids.size(), request.filter, excluded),
      slate(slate_length(state, request)) {}

IdList ResolvedRequest::ids(size_t n) const {
  IdList list;
  list.reserve(n);
  for (const Slot slot : slate.first(n)) list.push_back(item_ids[slot]);
  return list;
}

bool may_be_bare(const Response& response) {
  return !response.clicked.items().empty() && response.slate.size() - std::ranges::count(response.slate, kNoItem) == 1;
}

ResolvedResponse::ResolvedResponse(const State& state, const Response& response, bool strict)
    : slots(response.slate.size()), clicks(response.clicked.items().size()) {
  const Catalogue& catalogue = state.model.catalogue;
  const IdMap& ids = catalogue.ids();
  for (const Id& item : response.slate) ids.fetch_cell(item);
  for (const Id& item : response.slate) ids.fetch_entry(item);
  size_t n = 0, n_clicks = 0;
  for (const Id& item : response.slate) {
    const uint32_t slot = ids.find(item);
    if (slot == IdMap::kMissing && (item == kNoItem || !strict || catalogue.has_expired(item))) continue;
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
      throw BadInput("the clicked item " + item.quoted() + " is not in the slate");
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
  ResolvedRequest resolved(state, request);
  const auto slate_for = [&](StoredUser& user) {
    return resolved.ids(make_slate(state, user, resolved.constraints, request.exact, request.now, resolved.slate));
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

void update_step(State& state, StoredUser* user, const Feedback& feedback, std::optional<double> now) {
  EffectCounts counts;
  if (!user || feedback.slate.empty()) {
    CrowdLearner(state.model).end_update();
  } else {
    fetch_for_update(state, *user, feedback);
    for (const Slot slot : feedback.slate) state.model.crowd.activity.fetch(slot);
    const UserLock locked(state, *user);
    if (feedback.bare) CrowdLearner(state.model).learn_bare_click(*user, feedback, now);
    Scratch<Impression, 64> shown(feedback.slate.size());
    const bool is_first = learn_user(state, *user, feedback, counts, shown);
    CrowdLearner crowd(state.model);
    if (!feedback.bare) crowd.learn_slate(*user, feedback, shown, is_first, now);
    crowd.end_update();
  }
  state.model.effects.learn(counts, 1);
}

bool learn_user_half(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts,
                     std::span<Impression> shown) {
  fetch_for_update(state, user, feedback);
  const UserLock locked(state, user);
  return learn_user(state, user, feedback, counts, shown);
}

void learn_crowd_half(State& state, StoredUser* user, const Feedback& feedback, std::span<const Impression> shown,
                      bool is_first, std::optional<double> now) {
  if (!user || feedback.slate.empty()) return CrowdLearner(state.model).end_update();
  const std::lock_guard guard(user->lock);
  CrowdLearner crowd(state.model);
  crowd.learn_slate(*user, feedback, shown, is_first, now);
  crowd.end_update();
}

}  // namespace pyrec
