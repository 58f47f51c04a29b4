#include "engine/rehearsal.h"

#include "engine/refitter.h"
#include "engine/slates.h"
#include "model/learning.h"
#include "model/user/learner.h"

namespace pyrec {
namespace {

constexpr size_t kMostClicks = 20'000'000;  // past this, the users who came last are heard
constexpr float kLastingPace = 14 * 86400;  // seconds
constexpr float kLeastCovered = 0.8f;       // of the clicks counted so far, for a new count to replace them
constexpr size_t kFewestHeldOut = 200, kMostHeldOut = 60'000;
constexpr size_t kSteps = 120'000;  // of the ranker, past which it gains little

std::vector<Slot> clicks_of(const Codes& codes, const StoredUser& user) {
  std::vector<Slot> clicks(user.history.begin(), user.history.end());
  user.log.read([] {},
                [&](const Feedback& feedback) {
                  for (const uint32_t position : feedback.clicks)
                    if (feedback.weight > 0 && codes.live(feedback.slate[position]))
                      clicks.push_back(feedback.slate[position]);
                });
  return clicks;
}

// The users who came last are the likest to tomorrow's. Few enough clicks are left out that the counts hardly change.
void hold_out(Sequences& sequences) {
  size_t left = std::min(kMostHeldOut, sequences.n_clicks() / 8);
  const size_t each = std::max<size_t>(left / std::max<size_t>(sequences.size(), 1) + 1, 2);
  for (size_t user = sequences.size(); left && user--;) {
    const size_t n = std::min({each, sequences[user].size() - 1, left});
    sequences.hold_out(user, n);
    left -= n;
  }
}

// As `learn_event` does for the user alone.
void add_click(const Model& model, User& user, Slot slot) {
  constexpr uint32_t kPosition = 0;
  Learner(Moment(model, user), user).learn_bare_click({{&slot, 1}, {&kPosition, 1}, true});
  user.reading.note_history(slot, model.catalogue.labels().keys(slot));
}

}  // namespace

void Rehearsal::read_clicks(bool marks_counted) {
  const State& state = state_;
  sequences_ = {}, history_sizes_ = {}, n_uncounted_ = 0;
  {
    const std::shared_lock shared(state.lock), guard(state.model.lock);
    n_new_clicks_ = state.model.crowd.n_new_clicks();
  }
  size_t n_left = 0;
  state.for_each_user([&](const Id&, UserRecord& record) {
    n_left += static_cast<size_t>(OpenUser(record, state.width())->reading.n_clicks);
  });
  state.for_each_user([&](const Id&, UserRecord& record) {
    const UserLock locked(state, record);
    StoredUser& user = *locked;
    const bool is_heard = n_left <= kMostClicks;
    n_left -= std::min(n_left, static_cast<size_t>(user.reading.n_clicks));
    const std::vector<Slot> clicks = is_heard ? clicks_of(state.model.catalogue.codes(), user) : std::vector<Slot>();
    n_uncounted_ += user.n_uncounted;
    if (marks_counted) user.n_uncounted = 0;
    if (clicks.empty()) return;
    sequences_.add(clicks);
    history_sizes_.push_back(static_cast<uint16_t>(user.history.size()));
  });
}

Rehearsal::Rehearsal(State& state) : state_(state) {
  read_clicks(false);
  hold_out(sequences_);

  const std::shared_lock shared(state.lock), guard(state.model.lock);
  const Crowd& crowd = state.model.crowd;
  is_lasting_ = (!crowd.clock().is_real() || crowd.glance().estimates->pace > kLastingPace) &&
                static_cast<double>(n_clicks()) >= kLeastCovered * crowd.neighbours().n_clicks();
}

Sequences::Pairs Rehearsal::pairs(bool with_held_out) {
  const std::shared_lock steady(state_.steady);
  Sequences::Pairs pairs;
  Neighbours counted = sequences_.count(state_.model.catalogue, with_held_out, &pairs);
  if (!with_held_out) neighbours_ = std::move(counted);
  return pairs;
}

std::vector<Slot> Rehearsal::held_out() const {
  std::vector<Slot> slots;
  for (size_t user = 0; user < sequences_.size(); ++user) {
    const std::span<const Slot> clicks = sequences_[user].last(sequences_.n_held_out(user) + 1);
    for (size_t i = 1; i < clicks.size(); ++i)
      if (clicks[i - 1] != clicks[i]) slots.insert(slots.end(), {clicks[i - 1], clicks[i]});
  }
  return slots;
}

void Rehearsal::set_space(FittedSpace fitted) {
  const std::shared_lock steady(state_.steady);
  space_.reset();
  space_ = state_.model.catalogue.fitted_space(std::move(fitted));
}

std::optional<float> Rehearsal::train() {
  std::vector<uint32_t> users;
  size_t n_held_out = 0;
  for (uint32_t user = 0; user < sequences_.size(); ++user)
    if (sequences_.n_held_out(user)) users.push_back(user), n_held_out += sequences_.n_held_out(user);
  const Estimates estimates = *state_.model.crowd.glance().estimates;
  if (!is_lasting_ || n_held_out < kFewestHeldOut || (estimates.has_slates && estimates.outside_share == 0)) return {};

  if (!neighbours_) {
    const std::shared_lock steady(state_.steady);
    neighbours_ = sequences_.count(state_.model.catalogue, false);
  }
  const auto model = std::make_unique<Model>();
  {
    const std::shared_lock steady(state_.steady);
    model->catalogue = state_.model.catalogue;
    const std::shared_lock guard(state_.model.lock);
    static_cast<Parameters&>(*model) = state_.model;
  }
  if (!model->settings.use_ranker) return {};
  const size_t extent = model->catalogue.codes().size();
  Space spare = space_.value_or(Space());
  if (space_) model->catalogue.swap_space(spare);
  spare = Space();
  model->crowd.forget_trends(extent);
  neighbours_->set_time(model->crowd.clock().time());
  model->crowd.set_neighbours(*neighbours_, extent);
  neighbours_.reset();
  Network& network = estimates.has_slates ? model->ranker.featured : model->ranker.attraction;
  network = {};
  model->crowd.refresh_estimates(estimates.is_ranking || !estimates.has_slates);

  double gain = 0, n_judged = 0;
  const size_t n_epochs = std::clamp<size_t>(kSteps / n_held_out, 1, 3);
  for (size_t epoch = 0, n_steps = 0; epoch < n_epochs; ++epoch) {
    std::ranges::sort(users, {}, [=](uint32_t user) { return mix(uint64_t{user} << 8 | epoch); });
    for (const uint32_t index : users) {
      const std::span<const Slot> clicks = sequences_[index];
      const size_t n_known = clicks.size() - sequences_.n_held_out(index),
                   n_history = std::min<size_t>(history_sizes_[index], n_known);
      User user;
      Pools pools;
      Learner(Moment(*model, user), user).begin(clicks.first(n_history));
      for (size_t i = n_history; i < clicks.size(); add_click(*model, user, clicks[i++])) {
        if (i < n_known) continue;
        if (n_steps++ % 1024 == 0) refresh_lists(*model);
        const Moment moment(*model, user);
        const std::vector<Slot> rivals = rivals_for(moment, pools, mix(n_steps));
        const float rate = 1 - 0.8f * static_cast<float>(n_steps) / static_cast<float>(n_epochs * n_held_out);
        const auto added = learn_choice(network, LastingScore(moment), clicks.subspan(i, 1), rivals,
                                        estimates.has_slates, 1.6f * rate);
        if (added && epoch == 0 && 2 * n_steps > n_held_out) gain += *added, ++n_judged;
      }
    }
  }
  if (gain <= 0) return {};
  network_ = network;
  return gain / n_judged;
}

void Rehearsal::adopt() {
  const std::lock_guard changing(state_.changing);
  Model& model = state_.model;
  std::optional<Neighbours> counted;
  if (is_lasting_) {
    read_clicks(true);  // more have come meanwhile
    counted = sequences_.count(model.catalogue, true);
  } else {
    state_.for_each_user([&](const Id&, UserRecord& record) {
      const UserLock locked(state_, record);
      StoredUser& user = *locked;
      const size_t n = std::min<size_t>(std::exchange(user.n_uncounted, 0), user.history.size());
      const std::lock_guard guard(model.lock);
      model.crowd.count_history(model.catalogue, user.history, user.history.size() - n);
    });
  }
  {
    const ModelLock exclusive(state_);
    const bool has_slates = model.crowd.glance().estimates->has_slates;
    model.crowd.note_counted(n_new_clicks_);
    if (counted)
      counted->set_time(model.crowd.clock().time()),
          model.crowd.set_neighbours(*counted, model.catalogue.codes().size());
    if (network_) (has_slates ? model.ranker.featured : model.ranker.attraction) = *network_;
    if (network_ && !has_slates) model.ranker.trust(), model.crowd.refresh_estimates(true);
    if (space_) {
      model.catalogue.swap_space(*space_);
      state_.carry = [](std::span<float>) {};  // the caller has turned the factors to match those before
      ++state_.space_version;
    }
    refresh_lists(model);
  }
  if (space_) bring_all_over(state_);
}

}  // namespace pyrec
