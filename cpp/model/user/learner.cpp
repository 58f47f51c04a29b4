#include "model/user/learner.h"

#include <utility>

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kFirstLevelVariance = 1.5f;  // squared logits: how much users differ in their readiness to click
constexpr float kLongestLevelStep = 2;       // logits: a Kalman step overshoots where the chance is near 0 or 1
constexpr uint32_t kLastingSteps = 20;       // into a session: enough to learn from, and too few for much drift

// What the model makes of one item of a slate.
struct Prediction {
  size_t situation;
  float factor;  // for its situation and position
  float odds;
};

}  // namespace

ItemRecord& Learner::remember(Slot slot) {
  return profile_.memory.touch(slot, profile_.step, model_.repeat == Repeat::kNever ? &user_.old_clicks : nullptr);
}

void Learner::note_read(Slot slot) {
  if (const Stories& stories = model_.catalogue.stories(); stories.is_on())
    user_.blocklist.note_read(stories.edition(model_.catalogue.labels(), slot));
}

void Learner::recall_click(Slot slot) {
  remember(slot).ever_clicked = true;
  note_read(slot);
}

void Learner::recall_editions() {
  for (const ItemRecord& record : profile_.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked) note_read(record.slot);
  for (const Slot slot : user_.old_clicks) note_read(slot);
}

void Learner::begin(std::span<const Slot> history) {
  for (const Slot slot : history) {
    ItemRecord& record = remember(slot);
    record.in_history = record.ever_clicked = true;
    note_read(slot);
  }
  const auto recent = history.last(std::min(history.size(), kMaxHistory));
  user_.history.assign(recent.begin(), recent.end());
  tastes_.begin(recent);
  for (const Slot slot : recent) user_.reading.note_history(slot, model_.catalogue.labels().keys(slot));
}

void Learner::begin_session() {
  for (ItemRecord& record : profile_.memory.cells()) Fatigue::end_session(record);
  profile_.session_start = profile_.step;
  user_.recent_clicks.clear();
  Preferences lasting = std::exchange(profile_.lasting, {});
  if (!lasting.tastes.empty()) static_cast<Preferences&>(profile_) = std::move(lasting);
}

void Learner::note_for_repeats(const Feedback& feedback) {
  const size_t place = (profile_.step - profile_.session_start) % kRecentSteps;
  if (place >= user_.recent_clicks.size()) user_.recent_clicks.resize(place + 1, kNoSlot);
  user_.recent_clicks[place] = feedback.last_click();
}

void Learner::learn_bare_click(Slot slot, float weight, TasteChange& change) {
  if (weight > 0) tastes_.learn_bare_click(slot, weight, score().match(slot).query, change);
  ++profile_.step;
  Fatigue::note_click(remember(slot), profile_.step);
}

// One Kalman step on the level, which takes the part of the surprise that is about the user and not the items.
float Learner::step_level(bool any_click, float slate_odds) {
  const float chance = slate_odds / (1 + slate_odds),
              variance = 1 / (1 / profile_.level_variance + chance * (1 - chance));
  const float step = std::clamp(variance * (any_click - chance), -kLongestLevelStep, kLongestLevelStep);
  profile_.level = std::clamp(profile_.level + step, -1e4f, 1e4f);
  profile_.level_variance = std::min(variance + settings_.level_drift, kFirstLevelVariance);
  return step;
}

void Learner::learn(const Feedback& feedback, EffectCounts& counts, TasteChange& change, std::span<Impression> shown) {
  for (const uint32_t position : feedback.clicks) note_read(feedback.slate[position]);
  if (model_.repeat == Repeat::kLearn) note_for_repeats(feedback);
  if (settings_.drift_resets && profile_.step - profile_.session_start == kLastingSteps) profile_.lasting = profile_;
  if (feedback.bare) return learn_bare_click(feedback.slate[0], feedback.weight, change);
  const auto slate = feedback.slate;
  const size_t n = slate.size();
  const ExposureEffects& effects = model_.effects;
  const auto position_factor = [&](size_t i) {
    return settings_.learn_position ? effects.factor(situation::at_position(i)) : 1;
  };

  Scratch<Match> matches(n);
  score().match(slate, matches.data());
  if (profile_.level_variance == 0) {  // with nothing known, they click as readily as other newcomers have
    float mean = 0;
    for (const Match& match : matches) mean += match.utility / static_cast<float>(n);
    profile_.level = model_.crowd.published.first_level - mean - std::log(static_cast<float>(n));
    profile_.level_variance = kFirstLevelVariance;
  }

  Scratch<Prediction> predictions(n);
  float slate_odds = 0;
  std::array<float, situation::kPosition> situation_odds{};
  for (size_t i = 0; i < n; ++i) {
    const ItemRecord* known = profile_.memory.find(slate[i]);
    const ItemRecord record = known ? *known : ItemRecord{};
    const float plain = odds(matches[i].utility + model_.catalogue.codes().appeal(slate[i]) + profile_.level);
    const Encounter met{record, record.exposure * plain};
    Prediction& item = predictions[i];
    item.situation = Fatigue::situation_of(record, profile_);
    item.factor = effects.factor(item.situation) * position_factor(i);
    slate_odds += item.odds = ItemLiking::scale(plain, settings_, met) * item.factor;
    situation_odds[item.situation] += item.odds;
    shown[i] = {slate[i],
                matches[i].query,
                feedback.was_clicked(i),
                matches[i].utility,
                position_factor(i),
                0,
                0,
                ItemLiking::novelty(settings_, met),
                0,
                user_.has_clicked(slate[i]) ? 0 : 1 / ((1 + record.exposure) * (1 + record.exposure))};
  }

  change.level = step_level(feedback.any_click(), slate_odds);
  const float total = 1 + slate_odds, total_after = 1 + slate_odds * std::exp(change.level);
  ++profile_.step;
  // Several clicks are taken as so many choices from the slate.
  const float draws = std::max(static_cast<float>(feedback.clicks.size()), 1.0f);
  for (const uint32_t position : feedback.clicks) {
    Impression& item = shown[position];
    if (feedback.weight == 0) break;
    change.clicked_taste = item.taste = static_cast<uint8_t>(tastes_.taste_for_click(item.slot, item.taste, change));
  }
  for (size_t i = 0; i < n; ++i) {
    const Prediction& predicted = predictions[i];
    Impression& item = shown[i];
    item.chance = std::min(draws * predicted.odds / total, 1.0f);
    item.share = feedback.any_click() ? item.clicked : settings_.miss_mass * predicted.odds / slate_odds;
    item.exposure = draws * predicted.factor / total_after;

    // What was to be expected had the situation no effect, on this item or on the others that are in it.
    const float factor = effects.factor(predicted.situation), alike = situation_odds[predicted.situation];
    counts.add(predicted.situation, item.clicked,
               draws * predicted.odds / (factor * std::max(total - alike, 1.0f) + alike));
    counts.add(situation::at_position(i), item.clicked, item.chance / position_factor(i));

    ItemRecord& record = remember(item.slot);
    ItemLiking::note_showing(record, item.exposure);
    Fatigue::note_showing(record, profile_.step);
    if (!item.clicked) continue;
    ItemLiking::note_click(record);
    Fatigue::note_click(record, profile_.step);
  }
  tastes_.learn_slate(shown, feedback.any_click() ? feedback.weight : 1, change);
}

}  // namespace pyrec
