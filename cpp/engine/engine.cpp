#include "engine/engine.h"

#include <algorithm>
#include <utility>

#include "engine/slates.h"
#include "engine/steps.h"
#include "model/learning.h"
#include "model/scorer.h"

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

void Engine::start_session(const Id& id) {
  const std::shared_lock shared(state_.lock);
  if (UserRecord* user = state_.users.find(id)) pyrec::start_session(state_, *UserLock(state_, *user));
}

IdList Engine::recommend(const Id& user, const Request& request) {
  const std::shared_lock shared(state_.lock);
  return recommend_step(state_, user, request);
}

DrawnSlate Engine::sample(const Id& user, const Request& request) {
  const std::shared_lock shared(state_.lock);
  return sample_step(state_, user, request);
}

void Engine::update(const Response& response) {
  for (bool is_erased = false;; is_erased = !state_.ensure_user(response.user)) {
    const std::shared_lock shared(state_.lock);
    const ResolvedResponse resolved(state_, response, true);
    if (UserRecord* user = state_.users.find(response.user)) return update_step(state_, *user, response, resolved);
    if (is_erased) return;
  }
}

std::vector<float> Engine::score(const Id& id, std::optional<std::span<const Id>> items, std::optional<double> now,
                                 Context context) {
  return state_.with_user(id, [&](const User& user) {
    Candidates candidates;
    if (items) {
      for (const Id& item : *items) candidates.push_back(Candidate::unscored(catalogue().slot_of(item)));
    } else {
      for (Slot slot = 0; slot < catalogue().ids().extent(); ++slot)
        if (catalogue().ids().in_use(slot)) candidates.push_back(Candidate::unscored(slot));
    }
    score_all({state_.model, user, now, context}, candidates);
    std::vector<float> scores;
    scores.reserve(candidates.size());
    for (const Candidate& item : candidates)
      scores.push_back(user.blocklist.blocks_tag_of(catalogue().labels(), item.slot) ? kBarred : item.score);
    return scores;
  });
}

std::vector<std::pair<const char*, float>> Engine::explain(const Id& id, const Id& item, std::optional<double> now,
                                                           Context context) {
  return state_.with_user(id, [&](const User& user) {
    const Slot slot = catalogue().slot_of(item);
    const Moment moment(state_.model, user, now, context);
    const LastingScore lasting(moment);
    const std::shared_lock shared(state_.model.lock);
    auto terms = Scorer(lasting).explain(slot);
    if (terms.back().second != kBarred && user.blocklist.blocks_tag_of(catalogue().labels(), slot))
      terms.emplace_back("barred", kBarred);
    return terms;
  });
}

ScoredIds Engine::rank(const Id& id, std::span<const Id> items, Request request, bool skips_unknown) {
  return state_.with_user(id, [&](const User& user) {
    std::vector<Slot> slots = slots_of(catalogue(), items, skips_unknown);
    drop_repeats(slots);
    if (!request.k) request.k = slots.size() + request.pins.size();
    return rank_items(state_, user, slots, request);
  });
}

IdList Engine::latest_clicks(const Id& id) const {
  return state_.with_user(id, [&](const User& user) {
    IdList ids;
    for (const Reading::Click& click : user.reading.clicks) ids.push_back(catalogue().ids()[click.slot]);
    return ids;
  });
}

std::vector<float> Engine::feed_attention(size_t n_places) const {
  const std::shared_lock shared(state_.lock);
  const std::shared_lock of_model(state_.model.lock);
  const Surface surface = state_.model.crowd.has_met(Surface::kSeenFeed) ? Surface::kSeenFeed : Surface::kFeed;
  std::vector<float> attention(state_.model.crowd.has_met(surface) ? n_places : 0);
  for (size_t place = 0; place < attention.size(); ++place)
    attention[place] = estimates()->attention_at(surface, place);
  return attention;
}

std::vector<float> Engine::user_vector(const Id& id) {
  const std::shared_lock shared(state_.lock);
  const UserLock user(state_, state_.users.known(id));
  const auto& tastes = user->profile.tastes;
  if (tastes.empty()) return std::vector<float>(dimension());
  const auto main = static_cast<size_t>(std::ranges::max_element(tastes, {}, &Taste::bias) - tastes.begin());
  return accounts().plain_query(&user->profile.queries[main * width()]);
}

Engine::PlainTastes Engine::plain_tastes(const Id& id) {
  return state_.with_user(id, [&](const User& user) {
    const Moment moment(state_.model, user);
    const LastingScore tastes(moment);
    PlainTastes plain{{}, {}, catalogue().projection().centre(), tastes.slope()};
    for (size_t taste = 0; taste < tastes.n_queries(); ++taste) {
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
  UserRecord& record = state_.users.known(id);
  UserLock{state_, record};
  const std::lock_guard guard(record.lock);
  return record.bytes();
}

IdList Engine::user_ids() const {
  const std::shared_lock shared(state_.lock);
  const IdMap& ids = state_.users.ids();
  return IdList::in_use(ids, 0, ids.extent());
}

bool Engine::has_user(const Id& user) const {
  const std::shared_lock shared(state_.lock);
  return state_.users.find(user);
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
  const ModelLock exclusive(state_);
  state_.model.settings.set(name, value);
  if (state_.model.crowd.n_events()) refresh_lists(state_.model);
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
