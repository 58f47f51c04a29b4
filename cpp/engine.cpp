// Users, items and settings. The other engine_*.cpp files hold the steps, refits and files.
#include "engine.h"

#include <algorithm>
#include <utility>

#include "slates.h"
#include "visit.h"

namespace pyrec {

Engine::Engine(Catalogue catalogue, size_t slate_size, Repeat repeat, uint64_t seed)
    : catalogue_(std::move(catalogue)), slate_size_(slate_size), seed_(seed), repeat_(repeat) {
  check_slate_size(slate_size);
}

void Engine::check_slate_size(size_t slate_size) {
  if (slate_size < 1 || slate_size > kMaxSlate)
    throw BadInput("slate_size must be from 1 to " + std::to_string(kMaxSlate) + ", not " + std::to_string(slate_size));
}

User* Engine::find_user(const Id& id) const {
  const uint32_t index = user_ids_.find(id);
  return index == IdMap::kMissing ? nullptr : users_[index].get();
}

User& Engine::known_user(const Id& id) const {
  if (User* user = find_user(id)) return *user;
  throw BadInput("unknown user id " + id.quoted());
}

User Engine::blank_user(const Id& id) const {
  User user;
  user.space_version = space_version_;
  user.catalogue_version = catalogue_.version();
  user.random = mix(seed_) ^ id.hash();
  return user;
}

// The caller holds the lock exclusively.
void Engine::insert_user(const Id& id, User user) {
  if (find_user(id)) throw BadInput("user " + id.quoted() + " already exists");
  if (user_ids_.size() >= kMaxUsers) throw BadInput("the limit is " + std::to_string(kMaxUsers) + " users");
  std::unique_ptr<User, FreeUser> placed(new (allocate_block(sizeof(User))) User(std::move(user)));
  if (users_.size() == user_ids_.size()) users_.emplace_back();
  users_[user_ids_.add(id)] = std::move(placed);
}

void Engine::ensure_user(const Id& id) {
  const std::unique_lock exclusive(lock_);
  if (!find_user(id)) insert_user(id, blank_user(id));
}

void Engine::add_user(const Id& id, std::span<const Id> history) {
  // The search runs beside other calls. Should a refit come before the insert, it runs again.
  while (true) {
    std::shared_lock shared(lock_);
    std::vector<Slot> slots;
    for (const Id& item : history)
      if (item != kNoItem && !catalogue_.has_expired(item)) slots.push_back(catalogue_.slot_of(item));
    User user = blank_user(id);
    user.history.assign(slots.end() - static_cast<ptrdiff_t>(std::min(slots.size(), kMaxHistory)), slots.end());
    if (slots.size() > kMaxHistory) user.log.mark_incomplete();
    model().begin(user, slots);
    open_search(catalogue_, model(), user);
    shared.unlock();
    const std::unique_lock exclusive(lock_);
    if (user.space_version == space_version_) return insert_user(id, std::move(user));
  }
}

void Engine::remove_user(const Id& id) {
  const std::lock_guard changing(changing_);
  const std::unique_lock exclusive(lock_);
  known_user(id);
  const uint32_t index = user_ids_.find(id);
  user_ids_.remove(index);
  users_[index].reset();
}

void Engine::start_session(const Id& id) {
  const std::shared_lock shared(lock_);
  User* user = find_user(id);
  if (!user) return;
  const Visit visit(*this, *user);
  if (user->beliefs.step == user->beliefs.visit_start) return;
  model().begin_visit(*user);
  user->log.add_visit();
  user->recent_clicks.clear();
  user->pool.clear();
  open_search(catalogue_, model(), *user);
}

// Applies the catalogue's changes since the user was last seen.
void Engine::catch_up(User& user) const {
  const uint64_t since = std::exchange(user.catalogue_version, catalogue_.version());
  const auto gone = [&](Slot slot) { return catalogue_.removed_since(slot, since); };
  if (catalogue_.version() - since > Catalogue::kChangesKept || user.space_version != space_version_) {
    user.forget(gone);
    return user.pool.clear();
  }
  std::vector<Slot> changed;
  for (uint64_t version = since; version < catalogue_.version(); ++version)
    changed.push_back(catalogue_.changed(version));
  const ItemMemory& memory = user.beliefs.memory;
  if (std::ranges::any_of(changed,
                          [&](Slot slot) { return gone(slot) && (memory.has_forgotten() || memory.find(slot)); }))
    user.forget(gone);
  const size_t candidates = user.pool.size();
  if (candidates == 0) return;
  Search(model(), catalogue_.graph(), user, user.pool, Search::usual_capacity(settings_, user)).reconsider(changed);
  if (4 * user.pool.size() < 3 * candidates) user.pool.clear();  // too few are left to resume from
}

std::vector<float> Engine::score(const Id& id, std::optional<std::span<const Id>> items) {
  const std::shared_lock shared(lock_);
  User stranger = blank_user(id);
  User& user = find_user(id) ? *find_user(id) : stranger;
  const Visit visit(*this, user);
  std::vector<Slot> slots;
  if (items) {
    for (const Id& item : *items) slots.push_back(catalogue_.slot_of(item));
  } else {
    for (Slot slot = 0; slot < catalogue_.ids().extent(); ++slot)
      if (catalogue_.ids().in_use(slot)) slots.push_back(slot);
  }
  std::vector<float> scores;
  scores.reserve(slots.size());
  model().greedy().score_each(user, slots, [&](const Candidate& item) { scores.push_back(item.score); });
  return scores;
}

std::vector<float> Engine::user_vector(const Id& id) {
  const std::shared_lock shared(lock_);
  User& user = known_user(id);
  const Visit visit(*this, user);
  const auto& tastes = user.beliefs.tastes;
  if (tastes.empty()) return std::vector<float>(dimension());
  const auto main = static_cast<size_t>(std::ranges::max_element(tastes, {}, &Taste::bias) - tastes.begin());
  const int16_t* query = model().query(user.beliefs, main);
  const std::vector<float>& metric = catalogue_.space().metric;
  if (metric.empty()) return catalogue_.projection().restore({query, query + width()});
  std::vector<float> plain(width());
  for (size_t row = 0; row < width(); ++row)
    for (size_t column = 0; column < width(); ++column) plain[column] += query[row] * metric[row * width() + column];
  return catalogue_.projection().restore(plain);
}

size_t Engine::user_bytes(const Id& id) {
  const std::shared_lock shared(lock_);
  User& user = known_user(id);
  const Visit visit(*this, user);
  return user.bytes();
}

void Engine::add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) {
  const std::lock_guard changing(changing_);
  catalogue_.check_additions(vectors, ids, labels);
  for (size_t row = 0; row < ids.size(); ++row) {
    const std::unique_lock exclusive(lock_);
    catalogue_.put(vectors, ids, labels, row);
  }
}

void Engine::remove_items(std::span<const Id> ids) {
  const std::lock_guard changing(changing_);
  std::vector<Slot> slots;
  for (const Id& id : ids) slots.push_back(catalogue_.slot_of(id));
  for (const Slot slot : slots) {
    const std::unique_lock exclusive(lock_);
    if (catalogue_.ids().in_use(slot)) catalogue_.remove(slot);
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
  const std::shared_lock shared(lock_);
  return list(catalogue_.ids());
}

IdList Engine::user_ids() const {
  const std::shared_lock shared(lock_);
  return list(user_ids_);
}

bool Engine::has_user(const Id& user) const {
  const std::shared_lock shared(lock_);
  return find_user(user);
}

bool Engine::has_item(const Id& item) const {
  const std::shared_lock shared(lock_);
  return catalogue_.ids().find(item) != IdMap::kMissing;
}

size_t Engine::n_items() const {
  const std::shared_lock shared(lock_);
  return catalogue_.ids().size();
}

size_t Engine::n_users() const {
  const std::shared_lock shared(lock_);
  return user_ids_.size();
}

float Engine::setting(std::string_view name) const {
  const std::shared_lock shared(lock_);
  return settings_.get(name);
}

void Engine::set_setting(std::string_view name, double value) {
  const std::unique_lock exclusive(lock_);
  settings_.set(name, value);
}

}  // namespace pyrec
