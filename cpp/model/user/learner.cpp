#include "model/user/learner.h"

#include <numeric>
#include <utility>

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kFirstLevelVariance = 1.5f;  // squared logits: how much users differ in their readiness to click
constexpr float kLongestLevelStep = 2;       // logits: a Kalman step overshoots where the chance is near 0 or 1
constexpr float kMostLevelShift = 30;        // logits
constexpr uint32_t kLastingSteps = 20;       // into a session: enough to learn from, and too few for much drift

constexpr float kSeen = 0.3f;  // the attention at which an ignored item counts as ignored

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
  user_.n_uncounted =
      static_cast<uint16_t>(std::min(user_.n_uncounted + history.size() - user_.history.size(), recent.size()));
  user_.history.assign(recent.begin(), recent.end());
  tastes_.begin(recent);
  for (const Slot slot : recent) user_.reading.note_history(slot, model_.catalogue.labels().keys(slot));
}

void Learner::begin_session() {
  for (ItemRecord& record : profile_.memory.cells()) record.showings = record.clicked_this_session = false;
  profile_.session_start = profile_.step;
  user_.recent_clicks.clear();
  Preferences lasting = std::exchange(profile_.lasting, {});
  if (!lasting.tastes.empty()) static_cast<Preferences&>(profile_) = std::move(lasting);
}

void Learner::begin_step(const Feedback& feedback) {
  const uint32_t steps = profile_.step++ - profile_.session_start;
  if (settings_.drift_resets && steps == kLastingSteps) profile_.lasting = profile_;
  if (model_.repeat == Repeat::kNever) return;
  if (steps % kRecentSteps >= user_.recent_clicks.size()) user_.recent_clicks.resize(steps % kRecentSteps + 1, kNoSlot);
  user_.recent_clicks[steps % kRecentSteps] = feedback.last_click();
}

void Learner::note_click(Slot slot) {
  ItemRecord& record = remember(slot);
  record.ever_clicked = record.clicked_this_session = true;
  record.step = profile_.step & ItemRecord::kStepMask;
  note_read(slot);
}

void Learner::learn_bare_click(const Feedback& feedback) {
  const Slot slot = feedback.slate[0];
  begin_step(feedback);
  if (feedback.weight > 0) tastes_.learn_bare_click(slot, feedback.weight, score().match(slot).query);
  note_click(slot);
}

void Learner::predict(const Feedback& feedback, const float* lifts, std::span<Impression> shown) {
  const Estimates& estimates = *moment_.estimates;
  const LastingScore lasting = score();
  const size_t n = shown.size();
  Scratch<Match> matches(n);
  Scratch<float> factors(n);
  lasting.match(feedback.slate, matches.data());
  std::array<float, situation::kCount> situation_odds{};
  for (size_t i = 0; i < n; ++i) {
    const Slot slot = feedback.slate[i];
    const ItemRecord* known = profile_.memory.find(slot);
    const ItemRecord record = known ? *known : ItemRecord{};
    const float plain = odds(matches[i].utility + lasting.prior(slot) + lifts[i] + lasting.level());
    const float novelty = lasting.novelty(lasting.exposure(record) * plain);
    const auto situation = static_cast<uint8_t>(known ? lasting.situation(record) : situation::kFresh);
    const float attention = settings_.learn_position ? estimates.attention_at(feedback.surface, feedback.place(i)) : 1;
    factors[i] = situation == situation::kFresh ? 1 : odds(estimates.fatigue[situation]);
    const float own_odds =
        attention * factors[i] * plain * novelty * (1 + static_cast<float>(record.clicks) / settings_.item_trust);
    situation_odds[situation] += own_odds;
    shown[i] = {.slot = slot,
                .taste = matches[i].query,
                .clicked = feedback.was_clicked(i),
                .utility = matches[i].utility / lasting.taste_weight(),
                .attention = attention,
                .chance = own_odds,
                .share = 0,
                .novelty = novelty,
                .exposure = attention * factors[i],
                .voice = record.ever_clicked || user_.has_clicked(slot)
                             ? 0
                             : 1 / ((1 + record.exposure) * (1 + record.exposure)),
                .situation = situation,
                .unfatigued = 0};
  }
  const float slate_odds = std::accumulate(situation_odds.begin(), situation_odds.end(), 0.0f), total = 1 + slate_odds;
  // How near a history's neighbours lie says little about how readily its user clicks, so they start as usual.
  if (profile_.level_variance == 0 && lasting.n_queries() && estimates.ageing.level != Ageing::Curve::kFirstLevel) {
    const float usual = std::clamp(estimates.click_rate, 1e-4f, 0.8f);
    profile_.level += std::clamp(std::log(usual / (1 - usual) / slate_odds), -kMostLevelShift, kMostLevelShift);
    profile_.level_variance = kFirstLevelVariance;
    return predict(feedback, lifts, shown);
  }
  // Several clicks are taken as so many choices from the slate.
  const float draws = std::max(static_cast<float>(feedback.clicks.size()), 1.0f);
  for (size_t i = 0; i < n; ++i) {
    Impression& item = shown[i];
    const float alike = situation_odds[item.situation];
    item.unfatigued = draws * item.chance / (factors[i] * std::max(total - alike, 1.0f) + alike);
    item.chance = std::clamp(draws * item.chance / total, 1e-30f, 1.0f);
    item.exposure *= draws / total;
  }
}

// One Kalman step on the level, which takes the part of the surprise that is about the user and not the items.
float Learner::step_level(bool any_click, float chance) {
  const float before = profile_.level_variance ? profile_.level_variance : kFirstLevelVariance;
  const float variance = 1 / (1 / before + chance * (1 - chance));
  const float step = std::clamp(variance * (any_click - chance), -kLongestLevelStep, kLongestLevelStep);
  profile_.level = std::clamp(profile_.level + step, -1e4f, 1e4f);
  profile_.level_variance = std::min(variance + settings_.level_drift, kFirstLevelVariance);
  return step;
}

void Learner::learn(const Feedback& feedback, std::span<Impression> shown) {
  begin_step(feedback);
  float chances = 0;
  for (const Impression& item : shown) chances += item.chance;
  const float chance = std::min(chances / std::max(static_cast<float>(feedback.clicks.size()), 1.0f), 1.0f);
  // Records are kept against the new level. The first slate of all sets everyone's, which then expects what happened.
  const float shrink = moment_.estimates->ageing.level == Ageing::Curve::kFirstLevel
                           ? 1 / (1.5f + feedback.any_click())
                           : 1 / (1 - chance + chance * odds(step_level(feedback.any_click(), chance)));

  uint32_t replaced = 0;
  for (Impression& item : shown) {
    item.share = feedback.any_click() ? item.clicked : settings_.miss_mass * item.chance / chances;
    item.exposure *= shrink;
    if (item.clicked && feedback.weight > 0)
      item.taste = static_cast<uint8_t>(tastes_.taste_for_click(item.slot, item.taste, replaced));
    if (!item.clicked && item.attention < kSeen / 10) continue;

    ItemRecord& record = remember(item.slot);
    record.exposure = std::min(record.exposure + item.exposure, 1e6f);
    if (item.attention >= kSeen && record.showings < ItemRecord::kMaxShowings) ++record.showings;
    if (!record.clicked_this_session) record.step = profile_.step & ItemRecord::kStepMask;
    if (!item.clicked) continue;
    if (record.clicks == ItemRecord::kMaxClicks) record.clicks /= 2, record.exposure /= 2;
    ++record.clicks;
    note_click(item.slot);
  }
  tastes_.learn_slate(shown, feedback.any_click() ? feedback.weight : 1, replaced);
}

}  // namespace pyrec
