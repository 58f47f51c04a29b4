#include "model/crowd/crowd_learner.h"

#include "model/crowd/appeal_learner.h"
#include "model/crowd/shortlist.h"
#include "model/ranker/weight_learner.h"

namespace pyrec {
namespace {

// Learning weights costs as much as a slate, so once they have settled only one event in so many teaches them.
constexpr uint64_t kEarlyLessons = 2000, kManyLessons = 30000, kTurnIfTimely = 4, kTurnIfIdle = 16;
constexpr uint64_t kRefreshIfTimely = 64, kRefreshIfIdle = 512;  // updates between choices of the shortlist
constexpr double kRefreshSeconds = 900;                          // the same for a quiet site
constexpr float kSinglesRemembered = 200;
constexpr float kFewSingleMisses = 0.05f;  // a share: below it, slates of one item are a log of clicks
constexpr float kFirstLevelRate = 0.5f;    // of Adagrad
constexpr float kLeastTasteWeight = 0.05f, kMostTasteWeight = 2;
constexpr float kTasteWeightStep = 0.1f;  // a share: each change makes users' searches start again
constexpr float kShownToBeHot = 1.5f;     // showings in an hour, in someone else's slates
constexpr float kForeignToStart = 0.6f, kForeignToStop = 0.4f;  // shares of the slates

}  // namespace

double CrowdLearner::date(std::optional<double> now) {
  Clock& clock = crowd_.clock;
  const double before = clock.time(), time = clock.advance(now);
  if (clock.time() > before + kRefreshSeconds)
    model_.terms.each([&](auto& term) { term.end_quiet_spell(before, clock.time()); });
  crowd_.refreshed_at = std::min(crowd_.refreshed_at, clock.time());
  return time;
}

void CrowdLearner::count(std::span<const Counted> items, double time) {
  const float usual_clicks = crowd_.clicks / (std::max(crowd_.n_slates, 1.0f) * static_cast<float>(items.size()));
  const bool is_foreign = crowd_.foreign > kForeignToStop && crowd_.clock.is_real();
  for (const auto& [slot, clicks, showings] : items) {
    ItemActivity& item = crowd_.activity[slot];
    item.add(crowd_.clock.at(time), clicks, showings * usual_clicks);
    if (clicks > 0 || (is_foreign && showings > 0 && item.counts[kHourOfShowings] > kShownToBeHot * usual_clicks))
      note_hot(model_, slot);
    if (clicks > 0) Lists::push(crowd_.lists.just_clicked, slot, Lists::kJustClicked);
  }
}

void CrowdLearner::learn_event(User& user, const Feedback& feedback, std::span<const Counted> items, double time,
                               std::optional<double> now) {
  count(items, time);
  if (crowd_.outbox) crowd_.outbox->push_back({{items.begin(), items.end()}, now});
  // Idle terms need only enough to show that they would pay.
  const bool teaches = crowd_.published.timely || has_turn();
  for (const uint32_t position : feedback.clicks) {
    const Counted& item = items[position];
    user.reading.follow_clock(crowd_.clock.time());
    const Moment moment = moment_of(model_, user.reading, time);
    if (teaches && item.clicks > 0)
      model_.terms.each([&](auto& term) { term.learn_click(moment, item.slot, item.clicks); });
    user.reading.note_click(item.slot, model_.catalogue.labels().keys(item.slot), feedback.weight, time);
  }
}

bool CrowdLearner::has_turn() const {
  const uint64_t turn = !crowd_.published.timely        ? kTurnIfIdle
                        : crowd_.lessons < kManyLessons ? kTurnIfTimely
                                                        : 2 * kTurnIfTimely;
  return crowd_.lessons < kEarlyLessons || (mix(crowd_.updates) & (turn - 1)) == 0;
}

void CrowdLearner::learn_bare_click(User& user, const Feedback& feedback, std::optional<double> now) {
  const double time = date(now);
  if (has_turn()) WeightLearner(model_, user, time).learn_bare_click(feedback);
  const Counted item{feedback.slate[0], user.has_clicked(feedback.slate[0]) ? 0 : feedback.shared_weight(), 0};
  learn_event(user, feedback, {&item, 1}, time, now);
  crowd_.single_misses -= crowd_.single_misses / kSinglesRemembered;
}

void CrowdLearner::learn_slate(User& user, const Feedback& feedback, std::span<const Impression> shown, bool is_first,
                               std::optional<double> now) {
  const double time = date(now);
  ++crowd_.slates;
  if (has_turn()) WeightLearner(model_, user, time).learn_slate(feedback, shown);
  if (is_first) {
    float chance = 0;
    for (const Impression& item : shown) chance += item.chance;
    crowd_.first_level.step(feedback.any_click() - chance / std::max(static_cast<float>(feedback.clicks.size()), 1.0f),
                            kFirstLevelRate);
  }
  learn_appeal(model_, feedback, shown, has_turn());
  Scratch<Counted, 64> items(shown.size());
  std::ranges::transform(shown, items.begin(), [&](const Impression& item) {
    return Counted{item.slot, item.clicked && item.voice > 0 ? feedback.shared_weight() : 0, item.voice};
  });
  learn_event(user, feedback, items, time, now);
  if (shown.size() == 1) crowd_.single_misses += (!feedback.any_click() - crowd_.single_misses) / kSinglesRemembered;
}

void CrowdLearner::publish() {
  Crowd::Published& published = crowd_.published;
  const Settings& settings = model_.settings;
  publish_appeal(model_);
  crowd_.taste_weight.value = std::clamp(crowd_.taste_weight.value, kLeastTasteWeight - 1, kMostTasteWeight - 1);
  const float taste_weight = settings.learn_taste_weight ? 1 + crowd_.taste_weight.value : 1;
  if (std::fabs(taste_weight - published.taste_weight) >
      kTasteWeightStep * std::max<float>(published.taste_weight, 0.5f))
    published.taste_weight = taste_weight;
  published.first_level = crowd_.first_level.value;
  published.single_slates = crowd_.single_misses > kFewSingleMisses;
  // What is featured is a matter of the hour, which a count of events does not tell.
  published.featured = settings.use_featured && crowd_.clock.is_real() &&
                       crowd_.foreign > (published.featured ? kForeignToStop : kForeignToStart);
  published.timely = published.featured || crowd_.timely_gain.pays(published.timely);
}

void CrowdLearner::end_update() {
  const bool is_pause = ((crowd_.updates + 1) & (crowd_.period() - 1)) == 0;
  ++crowd_.updates;
  if (is_pause) publish();
  const bool is_stale =
      crowd_.updates % kRefreshIfTimely == 0 || crowd_.clock.time() > crowd_.refreshed_at + kRefreshSeconds;
  const bool is_due =
      is_pause && (crowd_.published.timely || crowd_.updates < kEarlyLessons || crowd_.updates % kRefreshIfIdle == 0);
  if (is_due || (crowd_.published.timely && is_stale)) refresh_lists(model_);
}

double CrowdLearner::present() const {
  return crowd_.clock.is_real() ? crowd_.clock.to_real(crowd_.clock.time()) : Clock::kLatest;
}

void CrowdLearner::list_as_new(Slot slot) {
  const Labels& labels = model_.catalogue.labels();
  std::erase(crowd_.lists.newest, slot);
  Lists::push_by_time(crowd_.lists.newest, slot, Lists::kNewest, labels, present());
  crowd_.find_newest_time(labels);
}

void CrowdLearner::add_item(Slot slot) {
  crowd_.activity.resize(model_.catalogue.codes().size());
  if (crowd_.published.appeal) {
    model_.catalogue.set_appeal(
        slot, crowd_.activity[slot].prior = Appeal::prior_from_neighbours(model_.catalogue.space(), slot));
  }
  const Reading nobody;
  const Moment moment = moment_of(model_, nobody, crowd_.clock.time());
  model_.terms.each([&](auto& term) { term.add_item(moment, slot); });
  list_as_new(slot);
  crowd_.added_at = crowd_.updates + 1;
  if (crowd_.slates == 0) return;  // no item has a lead yet
  Lists::push_by_time(crowd_.lists.trials, slot, Lists::kTrials, model_.catalogue.labels(), present());
  crowd_.published.has_trials = true;
}

void CrowdLearner::remove_item(Slot slot) {
  crowd_.activity[slot] = {};
  crowd_.lists.remove(slot);
  model_.terms.each([&](auto& term) { term.remove_item(slot); });
}

}  // namespace pyrec
