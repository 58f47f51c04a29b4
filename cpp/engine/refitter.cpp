#include "engine/refitter.h"

#include <algorithm>

#include "base/parallel.h"
#include "model/user/learner.h"

namespace pyrec {
namespace {

constexpr double kLeastChance = 1e-4;  // so that one surprise does not decide between two settings
constexpr size_t kHistoryCost = 25;    // logged items that take as long to replay as one of a history
constexpr size_t kLongReplay = 2000;   // logged items: too many for other calls to wait for

bool is_slow_to_replay(const StoredUser& user) {
  return user.log.size() + kHistoryCost * user.history.size() > kLongReplay;
}

Settings with_trial(Settings settings, const NamedValues& trial) {
  for (const auto& [name, value] : trial) settings.set(name, value);
  return settings;
}

// The profile that a history and a log lead to. Calls on_history(learner) once, and then
// on_feedback(learner, feedback, shown) as each record is learned.
template <class OnHistory, class OnFeedback>
Profile replay(const Model& model, const Settings& settings, std::span<const Slot> history, const SlateLog& log,
               OnHistory on_history, OnFeedback on_feedback) {
  User user;
  // The log has neither times nor contexts, so every item gets what they usually add.
  Moment moment(model, user);
  moment.is_timely = false;
  Learner learner(moment, settings, user);
  learner.begin(history);
  on_history(learner);
  std::vector<float> lifts;
  std::vector<Impression> shown;
  const auto learn = [&](const Feedback& feedback) {
    // Only an altered file can leave a removed item in a log.
    if (!std::ranges::all_of(feedback.slate, [&](Slot slot) { return model.catalogue.codes().live(slot); })) return;
    shown.resize(feedback.slate.size());
    lifts.resize(shown.size(), moment.estimates->usual_timeliness);
    if (!feedback.bare) learner.predict(feedback, lifts.data(), shown);
    feedback.bare ? learner.learn_bare_click(feedback) : learner.learn(feedback, shown);
    on_feedback(learner, feedback, std::span<const Impression>(shown));
  };
  log.read([&] { learner.begin_session(); }, learn);
  return std::move(user.profile);
}

constexpr auto kIgnore = [](const auto&...) {};

uint32_t user_extent(const State& state) {
  const std::shared_lock shared(state.lock);
  return static_cast<uint32_t>(state.users.ids().extent());
}

// Calls action(index, history, log) for users, in order of arrival if there is one thread. Past the limit, each is as
// likely as any other to be heard.
template <class Action>
void for_each_log(const State& state, size_t most_events, size_t history_cost, size_t threads, Action action) {
  size_t words = 0;
  state.for_each_user([&](const Id&, UserRecord& record) {
    const OpenUser user(record, state.width());
    words += user->log.size() + history_cost * user->history.size();
  });
  const double share = static_cast<double>(most_events) / static_cast<double>(std::max<size_t>(words, 1));
  parallel_for(user_extent(state), threads, [&](size_t task) {
    const auto index = static_cast<uint32_t>(task);
    const std::shared_lock steady(state.steady);
    Array<Slot> history;
    SlateLog log;
    {
      const std::shared_lock shared(state.lock);
      UserRecord* record = state.users.at(index);
      if (!record || static_cast<double>(state.users.ids()[index].hash() >> 11) * 0x1p-53 >= share) return;
      const UserLock user(state, *record);
      history = user->history;
      log = user->log;
    }
    action(index, history, log);
  });
}

// Expresses a user in the latest refit. The caller holds `changing`, so the user cannot be removed meanwhile.
void bring_over(const State& state, uint32_t index) {
  const auto rebuild = [&](StoredUser& user) {
    const bool was_searching = user.pools.any();
    state.bring_up_to_date(user);
    if (was_searching && !user.pools.any()) state.prepare_search(user);
  };
  const std::shared_lock steady(state.steady);
  std::shared_lock shared(state.lock);
  if (!state.users.at(index)) return;
  StoredUser twin;
  {
    const OpenUser user(*state.users.at(index), state.width());
    if (user->space_version == state.space_version || !is_slow_to_replay(*user)) return rebuild(*user);
    twin = *user;
  }
  shared.unlock();
  rebuild(twin);
  shared.lock();
  const OpenUser user(*state.users.at(index), state.width());
  if (user->space_version != state.space_version) *user = std::move(twin);  // or a call has rebuilt them meanwhile
}

// Whether there was a click is predicted as the user's model has it, and which item won at each weight of the taste.
void add_likelihoods(const Feedback& feedback, std::span<const Impression> shown, Likelihoods& sums) {
  const auto draws = static_cast<double>(std::max<size_t>(feedback.clicks.size(), 1));
  double any = 0;
  for (const Impression& item : shown) any += item.chance / draws;
  const double outcome = std::log(std::max(feedback.any_click() ? any : 1 - any, kLeastChance));
  for (double& sum : sums) sum += outcome;
  for (size_t k = 0; feedback.any_click() && k < sums.size(); ++k) {
    const auto odds_of = [&](const Impression& item) {
      return double{item.chance} * odds((kTasteWeights[k] - 1) * (item.utility - shown[0].utility)) + 1e-30;
    };
    double total = 0;
    for (const Impression& item : shown) total += odds_of(item);
    for (const uint32_t position : feedback.clicks)
      sums[k] += std::log(std::max(odds_of(shown[position]) / total, kLeastChance)) / draws;
  }
}

void carry_queries(const State& state, Array<int16_t>& queries) {
  std::vector<float> values(state.model.catalogue.codes().width());
  for (auto query = queries.begin(); query != queries.end(); query += std::ssize(values)) {
    std::copy_n(query, values.size(), values.begin());
    state.carry(values);
    normalise(values);
    write_query(values, &*query);
  }
}

}  // namespace

// A user who calls before their turn is rebuilt then. None is left behind, so `carry` never spans two changes.
void bring_all_over(const State& state) {
  parallel_for(user_extent(state), default_threads(),
               [&](size_t index) { bring_over(state, static_cast<uint32_t>(index)); });
}

void rebuild_profile(const State& state, StoredUser& user) {
  const Model& model = state.model;
  if (is_slow_to_replay(user)) expect_delay();
  user.space_version = state.space_version;
  user.pools.clear();
  if (user.log.complete() && !user.profile.memory.has_forgotten()) {
    user.profile = replay(model, model.settings, user.history, user.log, kIgnore, kIgnore);
  } else if (user.profile.tastes.empty()) {  // their items may have had no vectors until now
    Profile replayed = replay(model, model.settings, user.history, user.log, kIgnore, kIgnore);
    user.profile.queries = std::move(replayed.queries), user.profile.tastes = std::move(replayed.tastes);
  } else {
    for (Array<int16_t>* queries : {&user.profile.queries, &user.profile.lasting.queries})
      carry_queries(state, *queries);
  }
  carry_queries(state, user.blocklist.dislikes);
  user.blocklist.read_dislikes(model.catalogue);
  const Moment moment(model, user);
  Learner(moment, user).polish();
  Learner(moment, user).recall_editions();
}

void check_centre(State& state) {
  Catalogue& catalogue = state.model.catalogue;
  std::optional<Catalogue::Recentred> better = catalogue.recentred();
  {
    const ModelLock exclusive(state);
    catalogue.swap_centre(better);
    if (!better) return;
    state.carry = [shift = better->shift](std::span<float> query) { shrink_along(shift, 1, query); };
    state.model.crowd.change_space(state.carry);
    ++state.space_version;
  }
  bring_all_over(state);
}

TrainingEvents Refitter::events(size_t most_events, const NamedValues& trial) const {
  TrainingEvents events;
  const auto note = [&](Slot slot, TrainingEvents::Kind kind, uint8_t taste, uint8_t place, float exposure,
                        float weight) {
    events.slots.push_back(slot);
    events.kinds.push_back(kind);
    events.tastes.push_back(taste);
    events.places.push_back(place);
    events.exposures.push_back(exposure);
    events.weights.push_back(weight);
  };
  for_each_log(state_, most_events, 1, 1, [&](uint32_t, std::span<const Slot> history, const SlateLog& log) {
    Settings settings = with_trial(state_.model.settings, trial);
    if (log.size() == 0) settings.max_tastes = 1;  // only slates need to know the tastes apart, which is slow
    const auto on_history = [&](const Learner& learner) {
      for (const Slot slot : history) note(slot, TrainingEvents::kHistory, learner.score().match(slot).query, 2, 0, 1);
    };
    const auto on_feedback = [&](const Learner& learner, const Feedback& feedback, std::span<const Impression> shown) {
      const float strength = feedback.any_click() ? TasteLearner::strength(feedback.weight) : 1;
      if (strength == 0) return;
      if (const Slot slot = feedback.slate[0]; feedback.bare)
        return note(slot, TrainingEvents::kBareClick, learner.score().match(slot).query, 2, 0, strength);
      for (const Impression& item : shown)
        note(item.slot, item.clicked ? TrainingEvents::kClicked : TrainingEvents::kIgnored, item.taste,
             shown.size() == 1 ? 2 : &item != shown.data(), item.exposure,
             strength * TasteLearner::weight(settings, item));
    };
    replay(state_.model, settings, history, log, on_history, on_feedback);
    events.user_ends.push_back(static_cast<int64_t>(events.slots.size()));
  });
  return events;
}

std::vector<Likelihoods> Refitter::likelihoods(size_t most_events, const NamedValues& trial) const {
  std::vector<std::pair<uint32_t, Likelihoods>> heard;
  std::mutex hearing;
  for_each_log(state_, most_events, kHistoryCost, default_threads(),
               [&](uint32_t index, std::span<const Slot> history, const SlateLog& log) {
                 Likelihoods sums{};
                 const auto on_feedback = [&](const Learner&, const Feedback& feedback,
                                              std::span<const Impression> shown) {
                   if (!feedback.bare) add_likelihoods(feedback, shown, sums);
                 };
                 if (log.size())
                   replay(state_.model, with_trial(state_.model.settings, trial), history, log, kIgnore, on_feedback);
                 const std::lock_guard guard(hearing);
                 heard.emplace_back(index, sums);
               });
  std::ranges::sort(heard);
  std::vector<Likelihoods> users;
  for (const auto& user : heard) users.push_back(user.second);
  return users;
}

std::vector<int16_t> Refitter::vectors() const {
  const std::shared_lock steady(state_.steady);
  const Codes& codes = state_.model.catalogue.codes();
  std::vector<int16_t> vectors(codes.size() * codes.width());
  for (Slot slot = 0; slot < codes.size(); ++slot) codes.as_query(slot, &vectors[slot * codes.width()]);
  return vectors;
}

std::vector<float> Refitter::metric() const {
  const std::shared_lock shared(state_.lock);
  return state_.model.catalogue.space().metric;
}

std::vector<float> Refitter::factor_axes() const {
  const std::shared_lock shared(state_.lock);
  return state_.model.catalogue.space().factor_axes;
}

float Refitter::spread() const {
  const std::shared_lock shared(state_.lock);
  return state_.model.catalogue.space().spread;
}

void Refitter::adopt(std::vector<float> metric, std::vector<float> carry, std::span<const int16_t> vectors,
                     const NamedValues& trial) {
  const std::lock_guard changing(state_.changing);
  const size_t width = state_.model.catalogue.codes().width();
  if (carry.size() != metric.size() || carry.size() != width * width || !std::ranges::all_of(carry, moderate))
    throw BadInput("the fitted model is wrong");
  Model& model = state_.model;
  Space space = vectors.empty() ? Space() : model.catalogue.fitted_space({vectors, std::move(metric)});
  {
    const ModelLock exclusive(state_);
    model.settings = with_trial(model.settings, trial);
    if (!vectors.empty()) model.catalogue.swap_space(space);
    state_.carry = [matrix = std::move(carry)](std::span<float> query) {
      multiply(matrix, std::vector(query.begin(), query.end()), query);
    };
    model.crowd.change_space(state_.carry);
    ++state_.space_version;
  }
  bring_all_over(state_);
}

}  // namespace pyrec
