#include "engine/refitter.h"

#include <algorithm>

#include "model/learner.h"

namespace pyrec {
namespace {

constexpr double kLeastChance = 1e-4;  // so that one surprise does not decide between two settings

Settings with_trial(Settings settings, const NamedValues& trial) {
  for (const auto& [name, value] : trial) settings.set(name, value);
  return settings;
}

// The profile that a history and a log lead to.
User replay(const Model& model, const Settings& settings, std::span<const Slot> history, const SlateLog& log,
            TrainingEvents* events) {
  User user;
  Learner learner(model, settings, user);
  const auto note = [&](Slot slot, TrainingEvents::Kind kind, uint8_t taste, float exposure, float weight) {
    events->slots.push_back(slot);
    events->kinds.push_back(kind);
    events->tastes.push_back(taste);
    events->exposures.push_back(exposure);
    events->steps.push_back(user.profile.step);
    events->weights.push_back(weight);
  };
  const auto note_alone = [&](Slot slot, TrainingEvents::Kind kind) {
    note(slot, kind, learner.scorer().match(slot).taste, 0, 1);
  };
  learner.begin(history);
  if (events)
    for (const Slot slot : history) note_alone(slot, TrainingEvents::kHistory);

  EffectCounts ignored;
  std::vector<Impression> shown;
  const auto on_feedback = [&](const Feedback& feedback) {
    // Only an altered file can leave a removed item in a log.
    if (!std::ranges::all_of(feedback.slate, [&](Slot slot) { return model.catalogue.codes().live(slot); })) return;
    TasteChange change;
    shown.resize(feedback.slate.size());
    learner.learn(feedback, ignored, change, shown);
    if (!events) return;
    if (feedback.bare) return note_alone(feedback.slate[0], TrainingEvents::kBareClick);
    double chance = 1;
    for (const Impression& item : shown) {
      note(item.slot, item.clicked ? TrainingEvents::kClicked : TrainingEvents::kIgnored, item.taste, item.exposure,
           TasteLearner::weight(settings, item));
      chance -= item.chance;
    }
    if (feedback.any_click()) chance = shown[feedback.clicks[0]].chance;
    events->log_likelihoods.back() += std::log(std::max(chance, kLeastChance));
  };
  log.read([&] { learner.begin_session(); }, on_feedback);
  return user;
}

void carry_queries(std::span<const float> carry, size_t width, Array<int16_t>& queries) {
  std::vector<float> before(width), after(width);
  for (auto query = queries.begin(); query != queries.end(); query += static_cast<ptrdiff_t>(width)) {
    std::copy_n(query, width, before.begin());
    multiply(carry, before, after);
    normalise(after);
    std::ranges::transform(after, query, [](float value) { return static_cast<int16_t>(value * (kUnit - 1)); });
  }
}

}  // namespace

void rebuild_profile(const State& state, StoredUser& user) {
  const Model& model = state.model;
  user.space_version = state.space_version;
  user.pool.clear();
  if (user.log.complete() && !user.profile.memory.has_forgotten()) {
    user.profile = replay(model, model.settings, user.history, user.log, nullptr).profile;
  } else {
    for (Array<int16_t>* queries : {&user.profile.queries, &user.profile.lasting.queries})
      carry_queries(state.carry, model.catalogue.codes().width(), *queries);
  }
  Learner(model, user).polish();
}

TrainingEvents Refitter::events(size_t most_events, const NamedValues& trial) const {
  // Past the limit, every user is as likely as any other to be heard.
  size_t words = 0;
  state_.for_each_user([&](const Id&, StoredUser& user) {
    const UserLock locked(state_, user);
    words += user.log.size() + user.history.size();
  });
  const double share = static_cast<double>(most_events) / static_cast<double>(std::max<size_t>(words, 1));
  TrainingEvents events;
  state_.for_each_user([&](const Id& id, StoredUser& user) {
    if (static_cast<double>(id.hash() >> 11) * 0x1p-53 >= share) return;
    Array<Slot> history;
    SlateLog log;
    {
      const UserLock locked(state_, user);
      history = user.history;
      log = user.log;
    }
    events.log_likelihoods.push_back(0);
    replay(state_.model, with_trial(state_.model.settings, trial), history, log, &events);
    events.user_ends.push_back(static_cast<int64_t>(events.slots.size()));
  });
  return events;
}

std::vector<float> Refitter::plain_vectors() const {
  const std::shared_lock shared(state_.lock);
  const Codes& codes = state_.model.catalogue.plain_codes();
  const size_t width = codes.width();
  std::vector<float> vectors(codes.size() * width);
  for (Slot slot = 0; slot < codes.size(); ++slot)
    std::transform(codes.code(slot), codes.code(slot) + width, &vectors[slot * width],
                   [scale = codes.scale(slot)](int8_t value) { return scale * value; });
  return vectors;
}

std::vector<float> Refitter::metric() const {
  const std::shared_lock shared(state_.lock);
  return state_.model.catalogue.space().metric;
}

float Refitter::spread() const {
  const std::shared_lock shared(state_.lock);
  return state_.model.catalogue.space().spread;
}

void Refitter::adopt(std::vector<float> metric, std::vector<float> carry, Matrix vectors, const NamedValues& trial) {
  const std::lock_guard changing(state_.changing);
  if (carry.size() != metric.size() || !std::ranges::all_of(carry, moderate))
    throw BadInput("the fitted model is wrong");
  Model& model = state_.model;
  Space space = model.catalogue.fitted_space(std::move(metric), vectors);
  {
    const std::unique_lock exclusive(state_.lock);
    model.settings = with_trial(model.settings, trial);
    model.catalogue.swap_space(space);
    state_.carry.swap(carry);
    ++state_.space_version;
  }
  // A user who calls before their turn is rebuilt then. None is left behind, so `carry` never spans two refits.
  state_.for_each_user([&](const Id&, StoredUser& user) {
    std::unique_lock guard(user.lock);
    const bool was_searching = user.pool.size() > 0;
    guard.unlock();
    const UserLock locked(state_, user);
    if (was_searching && user.pool.size() == 0) state_.open_search(user);
  });
}

}  // namespace pyrec
