#include "engine/steps.h"

#include <algorithm>

#include "engine/slates.h"
#include "model/learner.h"

namespace pyrec {
namespace {

// An update that comes straight after its slate finds everything in cache.
thread_local const StoredUser* last_fetched = nullptr;

void fetch(StoredUser& user) {
  last_fetched = &user;
  user.pool.fetch();
  prefetch(user.profile.queries.data(), user.profile.queries.size() * sizeof(int16_t));
  prefetch(user.profile.tastes.data());
  user.profile.memory.fetch_if_small();
}

}  // namespace

ResolvedResponse::ResolvedResponse(const State& state, const Response& response, bool strict)
    : slots(response.slate.size()) {
  const IdMap& ids = state.model.catalogue.ids();
  const bool any_click = response.clicked != kNoItem;
  size_t n = 0;
  for (const Id& item : response.slate) {
    const uint32_t slot = ids.find(item);
    if (slot == IdMap::kMissing && (item == kNoItem || !strict || state.model.catalogue.has_expired(item))) continue;
    if (item == response.clicked) feedback.clicked = n;
    slots[n++] = slot == IdMap::kMissing ? state.model.catalogue.slot_of(item) : slot;
  }
  if (any_click && feedback.clicked == Feedback::kNoClick) {
    if (std::ranges::find(response.slate, response.clicked) == response.slate.end())
      throw BadInput("the clicked item " + response.clicked.quoted() + " is not in the slate");
    n = 0;
  }
  feedback.slate = slots.first(n);
  feedback.bare = any_click && n == 1 && state.slate_size > 1;
  if (!strict) return;
  Scratch<Slot> sorted(n);
  std::ranges::copy(feedback.slate, sorted.begin());
  constexpr size_t kFew = 8;  // items: comparing each pair is quicker than sorting
  if (n > kFew) std::ranges::sort(sorted);
  for (size_t i = 1; i < n; ++i)
    for (size_t j = n > kFew ? i - 1 : 0; j < i; ++j)
      if (sorted[i] == sorted[j]) throw BadInput("duplicate item id " + ids[sorted[i]].quoted() + " in the slate");
}

IdList recommend_step(const State& state, const Id& id, const Request& request) {
  const size_t k = request.k.value_or(state.slate_size);
  if (k > kMaxSlate) throw BadInput("k must be at most " + std::to_string(kMaxSlate) + ", not " + std::to_string(k));
  const IdMap& ids = state.model.catalogue.ids();
  std::vector<Slot> excluded;
  for (const Id& item : request.excluded)
    if (const uint32_t slot = ids.find(item); slot != IdMap::kMissing) excluded.push_back(slot);
  std::ranges::sort(excluded);

  Scratch<Slot> slots(std::min(k, ids.size()));
  const Constraints constraints(state.model.catalogue.labels(), request.filter, excluded);
  size_t n;
  if (StoredUser* user = state.users.find(id)) {
    prefetch(user, sizeof *user);
    const UserLock locked(state, *user);
    fetch(*user);
    n = make_slate(state, *user, constraints, request.exact, slots);
  } else {
    StoredUser stranger = state.blank_user(id);
    n = make_slate(state, stranger, constraints, request.exact, slots);
  }
  IdList slate;
  slate.reserve(n);
  for (const Slot slot : slots.first(n)) slate.push_back(ids[slot]);
  return slate;
}

void update_step(const State& state, StoredUser& user, const Feedback& feedback, EffectCounts& counts) {
  if (feedback.slate.empty()) return;
  const bool is_cold = &user != last_fetched;
  if (is_cold) {
    prefetch(&user, sizeof user);
    for (const Slot slot : feedback.slate) state.model.catalogue.codes().fetch(slot);
  }
  const UserLock locked(state, user);
  if (is_cold) fetch(user);
  for (const Slot slot : feedback.slate) user.profile.memory.fetch(slot);
  user.log.fetch();
  TasteChange change;
  Learner(state.model, user).learn(feedback, counts, change);
  if (user.pool.size()) state.with_search(user, [&](GraphSearch& search) { search.follow(change, feedback); });
  user.log.add(feedback);
}

}  // namespace pyrec
