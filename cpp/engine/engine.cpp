#include "engine/engine.h"

#include <algorithm>
#include <utility>

#include "engine/steps.h"
#include "engine/trending.h"
#include "model/crowd_learner.h"
#include "model/learner.h"

namespace pyrec {

Engine::Engine(Catalogue catalogue, size_t slate_size, Repeat repeat, uint64_t seed) {
  check_slate_size(slate_size);
  state_.model.catalogue = std::move(catalogue);
  state_.model.crowd.begin(state_.model.catalogue);
  state_.model.repeat = repeat;
  state_.slate_size = slate_size;
  state_.seed = seed;
}

void Engine::check_slate_size(size_t slate_size) {
  if (slate_size < 1 || slate_size > kMaxSlate)
    throw BadInput("slate_size must be from 1 to " + std::to_string(kMaxSlate) + ", not " + std::to_string(slate_size));
}

void Engine::add_user(const Id& id, std::span<const Id> history) {
  // The search runs beside other calls. Should a refit come before the insert, it runs again.
  while (true) {
    std::shared_lock shared(state_.lock);
    std::vector<Slot> slots;
    for (const Id& item : history)
      if (item != kNoItem && !catalogue().has_expired(item)) slots.push_back(catalogue().slot_of(item));
    StoredUser user = state_.blank_user(id);
    if (slots.size() > kMaxHistory) user.log.mark_incomplete();
    Learner(state_.model, user).begin(slots);
    state_.prepare_search(user);
    shared.unlock();
    const std::unique_lock exclusive(state_.lock);
    if (user.space_version == state_.space_version) return state_.users.insert(id, std::move(user));
  }
}

void Engine::remove_user(const Id& id) {
  const std::lock_guard changing(state_.changing);
  const std::unique_lock exclusive(state_.lock);
  state_.users.remove(id);
}

void Engine::start_session(const Id& id) {
  const std::shared_lock shared(state_.lock);
  StoredUser* user = state_.users.find(id);
  if (!user) return;
  const UserLock locked(state_, *user);
  if (user->profile.step == user->profile.session_start) return;
  Learner(state_.model, *user).begin_session();
  user->log.add_session();
  user->pools.clear();
  state_.prepare_search(*user);
}

IdList Engine::recommend(const Id& user, const Request& request) {
  const std::shared_lock shared(state_.lock);
  return recommend_step(state_, user, request);
}

void Engine::update(const Response& response) {
  for (;; state_.ensure_user(response.user)) {
    const std::shared_lock shared(state_.lock);
    const ResolvedResponse resolved(state_, response, true);
    if (StoredUser* user = state_.users.find(response.user))
      return update_step(state_, user, resolved.feedback, response.now);
  }
}

template <class Action>
auto Engine::with_user(const Id& id, Action action) {
  const std::shared_lock shared(state_.lock);
  StoredUser stranger = state_.blank_user(id);
  StoredUser& user = state_.users.find(id) ? *state_.users.find(id) : stranger;
  const UserLock locked(state_, user);
  return action(user);
}

std::vector<float> Engine::score(const Id& id, std::optional<std::span<const Id>> items, std::optional<double> now) {
  return with_user(id, [&](const User& user) {
    std::vector<Slot> slots;
    if (items) {
      for (const Id& item : *items) slots.push_back(catalogue().slot_of(item));
    } else {
      for (Slot slot = 0; slot < catalogue().ids().extent(); ++slot)
        if (catalogue().ids().in_use(slot)) slots.push_back(slot);
    }
    std::vector<float> scores;
    scores.reserve(slots.size());
    Scorer(state_.model, user, now).score_each(slots, [&](const Candidate& item) { scores.push_back(item.score); });
    return scores;
  });
}

std::vector<std::pair<const char*, float>> Engine::explain(const Id& id, const Id& item, std::optional<double> now) {
  return with_user(
      id, [&](const User& user) { return Scorer(state_.model, user, now).explain(catalogue().slot_of(item)); });
}

IdList Engine::trending(const Request& request) const {
  const std::shared_lock shared(state_.lock);
  return trending_items(state_, request);
}

std::optional<double> Engine::clock() const {
  const Crowd& crowd = state_.model.crowd;
  const std::shared_lock shared(crowd.lock);
  return crowd.clock.is_real() ? std::optional(crowd.clock.to_real(crowd.clock.time())) : std::nullopt;
}

std::vector<float> Engine::user_vector(const Id& id) {
  const std::shared_lock shared(state_.lock);
  StoredUser& user = state_.users.known(id);
  const UserLock locked(state_, user);
  const auto& tastes = user.profile.tastes;
  if (tastes.empty()) return std::vector<float>(dimension());
  const auto main = static_cast<size_t>(std::ranges::max_element(tastes, {}, &Taste::bias) - tastes.begin());
  const int16_t* query = &user.profile.queries[main * width()];
  const std::vector<float>& metric = catalogue().space().metric;
  if (metric.empty()) return catalogue().projection().restore({query, query + width()});
  std::vector<float> plain(width());
  for (size_t row = 0; row < width(); ++row)
    for (size_t column = 0; column < width(); ++column) plain[column] += query[row] * metric[row * width() + column];
  return catalogue().projection().restore(plain);
}

Engine::PlainTastes Engine::plain_tastes(const Id& id) {
  return with_user(id, [&](const User& user) {
    const Scorer scorer(state_.model, user);
    const Tastes& tastes = scorer.tastes();
    PlainTastes plain{{}, {}, catalogue().projection().centre(), tastes.sharpness()};
    for (size_t taste = 0; taste < tastes.size(); ++taste) {
      const std::vector<float> query =
          catalogue().projection().restore({tastes.query(taste), tastes.query(taste) + width()});
      plain.queries.insert(plain.queries.end(), query.begin(), query.end());
      plain.biases.push_back(tastes.bias(taste));
    }
    return plain;
  });
}

size_t Engine::user_bytes(const Id& id) {
  const std::shared_lock shared(state_.lock);
  StoredUser& user = state_.users.known(id);
  const UserLock locked(state_, user);
  return user.bytes();
}

void Engine::add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) {
  const std::lock_guard changing(state_.changing);
  catalogue().check_additions(vectors, ids, labels);
  for (size_t row = 0; row < ids.size(); ++row) {
    const std::unique_lock exclusive(state_.lock);
    const size_t before = catalogue().ids().size();
    const Slot slot = state_.model.catalogue.put(vectors, ids, labels, row);
    if (catalogue().ids().size() > before) CrowdLearner(state_.model).add_item(slot);
  }
}

void Engine::remove_items(std::span<const Id> ids) {
  const std::lock_guard changing(state_.changing);
  std::vector<Slot> slots;
  for (const Id& id : ids) slots.push_back(catalogue().slot_of(id));
  for (const Slot slot : slots) {
    const std::unique_lock exclusive(state_.lock);
    if (!catalogue().ids().in_use(slot)) continue;
    state_.model.catalogue.remove(slot);
    CrowdLearner(state_.model).remove_item(slot);
  }
}

namespace {

IdList list(const IdMap& ids) {
  IdList all;
  for (uint32_t index = 0; index < ids.extent(); ++index)
    if (ids.in_use(index)) all.push_back(ids[index]);
  return all;
}

}  // namespace

IdList Engine::item_ids() const {
  const std::shared_lock shared(state_.lock);
  return list(catalogue().ids());
}

IdList Engine::user_ids() const {
  const std::shared_lock shared(state_.lock);
  return list(state_.users.ids());
}

bool Engine::has_user(const Id& user) const {
  const std::shared_lock shared(state_.lock);
  return state_.users.find(user);
}

bool Engine::has_item(const Id& item) const {
  const std::shared_lock shared(state_.lock);
  return catalogue().ids().find(item) != IdMap::kMissing;
}

size_t Engine::n_items() const {
  const std::shared_lock shared(state_.lock);
  return catalogue().ids().size();
}

size_t Engine::n_users() const {
  const std::shared_lock shared(state_.lock);
  return state_.users.ids().size();
}

float Engine::setting(std::string_view name) const {
  const std::shared_lock shared(state_.lock);
  return state_.model.settings.get(name);
}

void Engine::set_setting(std::string_view name, double value) {
  const std::unique_lock exclusive(state_.lock);
  state_.model.settings.set(name, value);
}

std::unique_ptr<Engine> Engine::copy() {
  std::unique_ptr<Engine> twin(new Engine);
  copy_state(state_, twin->state_);
  return twin;
}

std::unique_ptr<Engine> Engine::load(std::istream& in, std::string& notes) {
  std::unique_ptr<Engine> engine(new Engine);
  read_model_file(in, engine->state_, notes);
  return engine;
}

}  // namespace pyrec
