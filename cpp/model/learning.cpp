#include "model/learning.h"

#include "base/slot_set.h"
#include "model/ranker/features.h"
#include "model/scorer.h"
#include "model/user/learner.h"

namespace pyrec {
namespace {

constexpr float kRate = 0.055f;  // of the ranker's learning

// One event in so many teaches the ranker, by the steps that it has had.
bool has_turn(const Model& model, bool is_idle) {
  const uint64_t steps = model.ranker.n_steps();
  const uint64_t period = is_idle && steps > 500 ? 64 : std::min<uint64_t>(1 + steps / 30000, 8);
  return model.settings.use_ranker && mix(model.crowd.n_events()) % period == 0;
}

// Weighs a part of the offsets anew, and then learns the weight from the choice. Returns the log-likelihood gained.
template <class Part>
float reweigh(Coefficient& weight, std::span<float> offsets, const float* targets, Part part_of) {
  const float change = weight.value() - 1;
  double before = 0, after = 0, sum = 0, squares = 0, chosen = 0;
  for (size_t i = 0; i < offsets.size(); ++i) {
    const float part = part_of(i) - part_of(0);
    before += std::exp(double{offsets[i]});
    offsets[i] += std::clamp(change * part, -50.0f, 50.0f);
    const double share = std::exp(double{offsets[i]});
    after += share, sum += share * part, squares += share * part * part, chosen += targets[i] * part;
  }
  const double mean = sum / after;
  weight.observe(static_cast<float>(chosen - mean), static_cast<float>(std::max(squares / after - mean * mean, 0.0)));
  return static_cast<float>(change * chosen - std::log(after / before));
}

void learn_attraction(Model& model, const LastingScore& lasting, const Feedback& feedback,
                      std::span<const Impression> shown) {
  // What a user has read says nothing of what they could be shown.
  Scratch<const Impression*, 64> items(shown.size());
  Scratch<Slot, 64> slots(shown.size());
  Scratch<float, 64> offsets(shown.size()), targets(shown.size());
  size_t n = 0;
  float clicks = 0;
  for (const Impression& item : shown) {
    items[n] = &item, slots[n] = item.slot, offsets[n] = std::log(item.chance), targets[n] = item.clicked;
    if (item.voice > 0 || model.repeat == Repeat::kLearn) clicks += targets[n++];
  }
  if (clicks == 0 || clicks == static_cast<float>(n)) return;
  for (float& target : targets.first(n)) target /= clicks;

  Ranker& ranker = model.ranker;
  const auto gain_of = [&](Coefficient& weight, auto part) {
    return reweigh(weight, offsets.first(n), targets.data(), part);
  };
  gain_of(ranker.attention_weight, [&](size_t i) { return std::log(items[i]->attention); });
  const Features features(lasting, slots.first(n));
  float gain =
      ranker.attraction.learn(features.inputs(), offsets.data(), targets.data(), kRate * feedback.shared_weight());
  gain -= gain_of(ranker.taste_weight, [&](size_t i) { return lasting.taste_weight() * items[i]->utility; });
  gain -= gain_of(ranker.appeal_weight, [&](size_t i) { return lasting.codes().standing(slots[i]).appeal; });
  ranker.note_gain(gain);
}

// Until there are slates, clicks from outside are all that tells of attraction.
void learn_featured(Model& model, const LastingScore& lasting, const Feedback& feedback, std::span<const Slot> rivals) {
  std::vector<Slot> clicked;
  for (const uint32_t position : feedback.clicks) {
    // An item that arrives with its first click could not have been recommended.
    const Slot slot = feedback.slate[position];
    if (lasting.moment.age(slot) > 1 || !model.crowd.activity()[slot].is_blank()) clicked.push_back(slot);
  }
  const bool has_slates = lasting.moment.estimates->has_slates;
  Network& network = has_slates ? model.ranker.featured : model.ranker.attraction;
  const auto gain = learn_choice(network, lasting, clicked, rivals, has_slates, feedback.shared_weight());
  if (gain && !has_slates) model.ranker.note_gain(*gain);
}

void end_event(Model& model) {
  if (!model.crowd.end_event()) return;
  model.crowd.refresh_estimates(model.settings.use_ranker &&
                                model.ranker.is_helping(model.crowd.glance().estimates->is_ranking));
  refresh_lists(model);
}

}  // namespace

std::optional<float> learn_choice(Network& network, const LastingScore& lasting, std::span<const Slot> clicked,
                                  std::span<const Slot> rivals, bool after_attraction, float weight) {
  // A clicked item that was added to the rivals would be the only one of its kind, and its kind would seem always to
  // win.
  const auto is_clicked = [&](Slot slot) { return std::ranges::count(clicked, slot) > 0; };
  if (std::ranges::none_of(rivals, is_clicked)) return {};
  Candidates candidates(rivals.size());
  lasting.score(rivals, candidates.data());
  std::erase_if(candidates, [](const Candidate& item) { return item.score == kBarred; });
  const size_t n = candidates.size();
  Scratch<Slot, 256> slots(n);
  Scratch<float, 256> offsets(n + 16), likings(n + 16), targets(n);
  std::ranges::transform(candidates, slots.begin(), &Candidate::slot);
  const auto clicks = static_cast<float>(std::ranges::count_if(slots, is_clicked));
  if (clicks == 0 || n < 2) return {};

  const Features features(lasting, slots);
  Scorer(lasting).write_lifts(slots, offsets.data(), likings.data());
  std::ranges::fill(likings, 0);
  if (after_attraction && lasting.moment.estimates->is_ranking)
    lasting.moment.model.ranker.attraction.predict(features.inputs(), likings.data());
  for (size_t i = 0; i < n; ++i)
    offsets[i] += candidates[i].score + likings[i], targets[i] = is_clicked(slots[i]) / clicks;
  return network.learn(features.inputs(), offsets.data(), targets.data(), kRate * weight);
}

bool ranker_wants_rivals(const Model& model) {
  return has_turn(model, false) && model.crowd.glance().estimates->outside_share > 0;
}

void learn_event(Model& model, User& user, const Feedback& feedback, std::optional<double> now,
                 std::span<const Slot> rivals, bool is_backfill) {
  Crowd& crowd = model.crowd;
  // A past event must not take the clock back. Nor can the ranker see the trends of its time.
  const bool is_past = is_backfill && crowd.clock().time_of(now) < crowd.clock().time();
  const double time =
      is_past ? crowd.clock().time_of(now) : crowd.begin_event(model.catalogue, now, feedback.is_from_outside());
  user.reading.follow_clock(crowd.clock().time());
  const Moment moment(model, user, now ? std::optional(crowd.clock().to_real(time)) : now, feedback.context);
  const Estimates& estimates = *moment.estimates;
  const LastingScore lasting(moment);
  // In a simulation with vectors and no times, a taste is all that is needed, until the ranker shows otherwise.
  const bool is_idle = !moment.is_timely && !estimates.is_ranking && !feedback.is_from_outside() &&
                       model.catalogue.projection().dimension();
  const size_t n = feedback.slate.size();
  Learner learner(moment, user);
  if (!rivals.empty()) learn_featured(model, lasting, feedback, rivals);

  Scratch<Counted, 64> counted(n);
  if (feedback.bare) {
    counted[0] = {feedback.slate[0], user.has_clicked(feedback.slate[0]) ? 0 : feedback.shared_weight(), 0, 0};
    crowd.learn_bare_click(model.catalogue, feedback.context, counted[0]);
    learner.learn_bare_click(feedback);
  } else {
    Scratch<Impression, 64> shown(n);
    Scratch<float, 64> lifts(n), likings(n);
    Scorer(lasting).write_lifts(feedback.slate, lifts.data(), likings.data());
    learner.predict(feedback, lifts.data(), shown);
    if (feedback.any_click() && !is_past && has_turn(model, is_idle)) learn_attraction(model, lasting, feedback, shown);
    for (size_t i = 0; moment.is_timely && i < n; ++i)
      lifts[i] += estimates.ageing.freshness[Ageing::step_of(moment.age(feedback.slate[i]))];
    crowd.learn_slate(model.catalogue, feedback, is_past ? std::optional(moment.present) : std::nullopt, shown,
                      lifts.data(), likings.data(), counted);
    learner.learn(feedback, shown);
  }

  for (const uint32_t position : feedback.clicks) {
    const Counted& item = counted[position];
    const float popularity = is_idle ? 0 : log_one_plus(crowd.activity()[item.slot].most_read(crowd.clock().at(time)));
    if (item.clicks > 0) crowd.learn_click(model.catalogue, user.reading, item.slot, item.clicks, time, !is_idle);
    user.reading.note_click(item.slot, model.catalogue.labels().keys(item.slot), feedback.weight, time);
    user.reading.note_habits(log_one_plus(1 + moment.age(item.slot) / 60), popularity);
  }
  crowd.count(model.catalogue, counted, time, feedback.is_from_outside() && !is_past);
  crowd.post(model.catalogue, counted, now);
  end_event(model);
}

void witness_event(Model& model, std::span<const Counted> items, std::optional<double> now) {
  // It may come from an old log, so only this model's own events take its clock back.
  Crowd& crowd = model.crowd;
  const double time = crowd.clock().time_of(now);
  const bool is_past = time < crowd.clock().time() - Clock::kFar;
  crowd.count(model.catalogue, items, is_past ? time : crowd.begin_event(model.catalogue, now, std::nullopt), false);
  end_event(model);
}

void refresh_lists(Model& model) {
  Crowd& crowd = model.crowd;
  const User nobody;
  const Moment moment(model, nobody);
  const LastingScore lasting(moment, optimism_of(moment));
  const bool is_plain = !moment.is_timely && !moment.estimates->is_ranking && moment.estimates->outside_share == 0;
  std::vector<Slot> slots(crowd.lists().hot().begin(), crowd.lists().hot().end());
  if (!is_plain) {
    for (const auto list : {crowd.lists().best(), crowd.lists().newest()})
      std::ranges::copy(list, std::back_inserter(slots));
    // On a slow site an older item that nobody has tried may be worth as much as a new one.
    for (size_t i = 0; i < 32 && model.catalogue.ids().size(); ++i)
      slots.push_back(below(mix(64 * crowd.n_events() + i) >> 32, model.catalogue.codes().size()));
    drop_repeats(slots);
  }
  Candidates candidates(slots.size());
  std::ranges::transform(slots, candidates.begin(), Candidate::unscored);
  for (const Slot slot : slots) model.catalogue.codes().fetch_head(slot);
  Scorer(lasting).score(candidates);
  std::vector<float> scores(slots.size());
  std::ranges::transform(candidates, scores.begin(), &Candidate::score);
  crowd.refresh_lists(slots, scores.data(), is_plain ? 0 : kBarred);
}

}  // namespace pyrec
