// The engine's side of a refit: handing out the evidence, and taking on the result.
#include <algorithm>

#include "slates.h"
#include "visit.h"

namespace pyrec {

namespace {

// Runs a user's history and log through the model, into a blank user.
void replay(const ClickModel& learner, const User& user, User& into, Evidence* evidence) {
  const auto note = [&](Slot slot, Evidence::Kind kind, uint8_t taste, float exposure, float weight) {
    evidence->slots.push_back(slot);
    evidence->kinds.push_back(kind);
    evidence->tastes.push_back(taste);
    evidence->exposures.push_back(exposure);
    evidence->steps.push_back(into.beliefs.step);
    evidence->weights.push_back(weight);
  };
  learner.begin(into, user.history);
  if (evidence)
    for (const Slot slot : user.history) note(slot, Evidence::kHistory, learner.match(into.beliefs, slot).taste, 0, 1);

  Tally ignored;
  std::vector<Impression> shown;
  user.log.read([&] { learner.begin_visit(into); },
                [&](const Feedback& feedback) {
                  // Only an altered file can leave a removed item in a log.
                  if (!std::ranges::all_of(feedback.slate, [&](Slot slot) { return learner.codes().live(slot); }))
                    return;
                  Motion motion;
                  shown.clear();
                  learner.learn(into, feedback, ignored, motion, evidence ? &shown : nullptr);
                  if (evidence && feedback.bare) {
                    const Slot slot = feedback.slate[feedback.clicked];
                    note(slot, Evidence::kBareClick, learner.match(into.beliefs, slot).taste, 0, 1);
                  }
                  double chance = 1;
                  for (const Impression& item : shown) {
                    note(item.slot, item.clicked ? Evidence::kClicked : Evidence::kIgnored, item.taste, item.exposure,
                         item.weight);
                    chance -= item.chance;
                  }
                  if (shown.empty()) return;
                  if (feedback.clicked != Feedback::kNoClick) chance = shown[feedback.clicked].chance;
                  evidence->log_likelihoods.back() += std::log(std::max(chance, 1e-4));
                });
}

}  // namespace

Settings Engine::settings_with(const NamedValues& trial) const {
  Settings settings = settings_;
  for (const auto& [name, value] : trial) settings.set(name, value);
  return settings;
}

// Expresses a user's beliefs in the space of the latest refit.
void Engine::rebuild(User& user) const {
  user.space_version = space_version_;
  user.pool.clear();
  if (user.log.complete() && !user.beliefs.memory.has_forgotten()) {
    User rebuilt;
    replay(model(), user, rebuilt, nullptr);
    model().polish(rebuilt.beliefs);
    user.beliefs = std::move(rebuilt.beliefs);
    return;
  }
  std::vector<float> before(width()), after(width());
  for (Array<int16_t>* queries : {&user.beliefs.queries, &user.beliefs.lasting.queries}) {
    for (auto query = queries->begin(); query != queries->end(); query += static_cast<ptrdiff_t>(width())) {
      std::copy_n(query, width(), before.begin());
      multiply(carry_, before, after);
      normalise(after);
      std::ranges::transform(after, query, [](float value) { return static_cast<int16_t>(value * (kUnit - 1)); });
    }
  }
  model().polish(user.beliefs);
}

Evidence Engine::evidence(size_t most_events, const NamedValues& trial) {
  // Past the limit, every user is as likely as any other to be heard.
  size_t words = 0;
  for_each_user([&](const Id&, User& user) {
    const Visit visit(*this, user);
    words += user.log.size() + user.history.size();
  });
  const double share = static_cast<double>(most_events) / static_cast<double>(std::max<size_t>(words, 1));
  Evidence evidence;
  for_each_user([&](const Id& id, User& user) {
    if (static_cast<double>(id.hash() >> 11) * 0x1p-53 >= share) return;
    User told, replayed;
    {
      const Visit visit(*this, user);
      told.history = user.history;
      told.log = user.log;
    }
    const Settings settings = settings_with(trial);
    evidence.log_likelihoods.push_back(0);
    replay({catalogue_.space(), settings, habits_, repeat_}, told, replayed, &evidence);
    evidence.user_ends.push_back(static_cast<int64_t>(evidence.slots.size()));
  });
  return evidence;
}

std::vector<float> Engine::plain_vectors() const {
  const std::shared_lock shared(lock_);
  const Codes& codes = catalogue_.plain_codes();
  std::vector<float> vectors(codes.size() * width());
  for (Slot slot = 0; slot < codes.size(); ++slot)
    std::transform(codes.code(slot), codes.code(slot) + width(), &vectors[slot * width()],
                   [scale = codes.scale(slot)](int8_t value) { return scale * value; });
  return vectors;
}

std::vector<float> Engine::metric() const {
  const std::shared_lock shared(lock_);
  return catalogue_.space().metric;
}

float Engine::spread() const {
  const std::shared_lock shared(lock_);
  return catalogue_.space().spread;
}

void Engine::adopt(std::vector<float> metric, std::vector<float> carry, Matrix vectors, std::span<const float> appeal,
                   const NamedValues& trial) {
  const std::lock_guard changing(changing_);
  if (carry.size() != metric.size() || !std::ranges::all_of(carry, moderate))
    throw BadInput("the fitted model is wrong");
  Space space = catalogue_.fitted_space(std::move(metric), vectors, appeal);
  {
    const std::unique_lock exclusive(lock_);
    settings_ = settings_with(trial);
    catalogue_.swap_space(space);

    carry_.swap(carry);
    ++space_version_;
  }
  // A user who calls before their turn is rebuilt then. None is left behind, so `carry_` never spans two refits.
  for_each_user([&](const Id&, User& user) {
    const Visit visit(*this, user);
    if (user.pool.size() == 0) open_search(catalogue_, model(), user);
  });
}

}  // namespace pyrec
