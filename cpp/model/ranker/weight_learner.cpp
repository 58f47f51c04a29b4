#include "model/ranker/weight_learner.h"

#include <numeric>

#include "model/lasting_score.h"

namespace pyrec {
namespace {

// Of Adagrad. A slate's items differ less than the catalogue's, so its gradients are noisier.
constexpr float kRate = 0.15f, kReachRate = 0.1f, kSlateRate = 0.05f, kTasteRate = 0.1f;
constexpr size_t kRandomRivals = 8;  // items, which teach how far behind the unlisted are
// Logits. Items that the taste alone has chosen say little about what it is worth.
constexpr float kLeastTasteRange = 2;
constexpr float kSlatesAveraged = 50, kSinglesAveraged = 100;
constexpr uint64_t kJudgedPeriod = 4;    // lessons: who makes the slates changes seldom
constexpr float kForeignToLearn = 0.2f;  // a share of the slates: the weights are then ready before they count
constexpr size_t kOrderedItems = 8;      // of a slate, whose pairs are compared with the order of their scores
constexpr float kOrderedShare = 0.75f;   // of the pairs: a slate with so many in order is taken for pyrec's own
constexpr size_t kNearTheTop = 10;       // places below the slate's length, which exploration may reach

// Turns logits into chances, and returns the log of their sum.
float softmax(std::span<float> values) {
  const float highest = std::ranges::max(values);
  for (float& value : values) value = halved((highest - value) * std::numbers::log2e_v<float>);
  const float total = std::reduce(values.begin(), values.end());
  for (float& value : values) value /= total;
  return highest + std::log(total);
}

bool is_ordered(std::span<const float> scores) {
  scores = scores.first(std::min(scores.size(), kOrderedItems));
  float ordered = 0, pairs = 0;
  for (size_t i = 1; i < scores.size(); ++i)
    for (size_t j = 0; j < i; ++j, ++pairs) ordered += scores[j] >= scores[i];
  return ordered >= kOrderedShare * pairs;
}

}  // namespace

struct WeightLearner::Choice {
  Choice(const Model& model, const Moment& moment, std::span<const Slot> slots, size_t spare_rows = 0)
      : n(slots.size() + spare_rows),
        table(model.terms, moment, slots, spare_rows),
        base(n),
        tastes(n),
        targets(n),
        logits(table.stride()),
        surprises(table.stride()) {
    for (const std::span<float> rows :
         {std::span<float>(base), std::span<float>(tastes), std::span<float>(targets), std::span<float>(surprises)})
      std::ranges::fill(rows, 0);
  }

  // Writes `logits` and `surprises`, and returns the log-likelihood of the targets.
  float predict(const FeatureVector& weights) {
    table.weigh_rows(weights, logits.data());
    for (size_t i = 0; i < n; ++i) surprises[i] = logits[i] += base[i];
    float likelihood = -softmax(surprises.first(n));
    for (size_t i = 0; i < n; ++i) {
      if (targets[i] > 0) likelihood += targets[i] * logits[i];
      surprises[i] = targets[i] - surprises[i];
    }
    return likelihood;
  }

  FeatureVector gradient(float weight) const {
    FeatureVector sums = table.weigh_columns(surprises.data());
    for (float& sum : sums) sum *= weight;
    return sums;
  }

  size_t n;
  FeatureTable table;
  FeatureRows base;     // logits without the timely terms
  FeatureRows tastes;   // the taste's part of them, before its weight
  FeatureRows targets;  // shares of the click
  FeatureRows logits, surprises;
};

// Each choice is predicted before it is learned from, so the gain is an honest test of the terms.
void WeightLearner::learn(Choice& choice, float weight, float rate, bool teaches_taste) {
  for (size_t i = 0; i < choice.n; ++i) choice.base[i] += crowd_.taste_weight.value * choice.tastes[i];
  const float without = choice.predict({}), gain = choice.predict(timely_.weights()) - without;
  crowd_.timely_gain.add(gain);
  crowd_.weights.step(choice.gradient(weight), state_, rate);
  ++crowd_.lessons;
  if (!teaches_taste || !model_.settings.learn_taste_weight) return;
  float slope = 0;
  for (size_t i = 0; i < choice.n; ++i) slope += choice.surprises[i] * choice.tastes[i];
  crowd_.taste_weight.step(weight * slope, kTasteRate);
}

void WeightLearner::learn_bare_click(const Feedback& feedback) {
  const Slot clicked = feedback.slate[0];
  const Codes& codes = model_.catalogue.codes();
  std::vector<Slot> slots = timely_.candidates();
  // An item that arrives with its first click could not have been recommended.
  const bool just_added = crowd_.activity[clicked].counts[ItemActivity::kScales - 1] == 0 &&
                          crowd_.added_at == crowd_.updates + 1 && !crowd_.lists.newest.empty() &&
                          crowd_.lists.newest.back() == clicked;
  for (size_t i = 0; i < kRandomRivals; ++i)
    if (const Slot slot = below(mix(crowd_.updates * kRandomRivals + i) >> 32, codes.size());
        kernels().find(slots.data(), slots.size(), slot) == slots.size())
      slots.push_back(slot);
  const size_t target = kernels().find(slots.data(), slots.size(), clicked);
  if (just_added || target == slots.size() || slots.size() < 2) return;

  const LastingScore lasting(model_, model_.settings, user_, 1);
  Choice choice(model_, timely_.moment(), slots);
  Scratch<Match, FeatureTable::kUsualRows> matches(slots.size());
  lasting.match(slots, matches.data());
  for (size_t i = 0; i < slots.size(); ++i) {
    Candidate candidate{slots[i], matches[i].utility + lasting.appeal(slots[i]), 0, Mark(0)};
    choice.tastes[i] = matches[i].utility;
    lasting.adjust({&candidate, 1});
    choice.base[i] = candidate.score;
  }
  if (choice.base[target] == kBarred) return;
  choice.targets[target] = 1;
  learn(choice, feedback.shared_weight(), kRate, true);
}

// With no other item to prefer, the alternative is not clicking, which has the features of a usual item.
void WeightLearner::learn_single(const Feedback& feedback, const Impression& item) {
  Choice choice(model_, timely_.moment(), feedback.slate, 1);
  for (size_t k = 0; k < kFeatures; ++k) {
    float& usual = crowd_.single_features[k];
    choice.table[k][1] = usual += (choice.table[k][0] - usual) / kSinglesAveraged;
  }
  choice.base[0] = std::log(std::max(item.chance, 1e-9f) / std::max(1 - item.chance, 1e-9f));
  choice.targets[!item.clicked] = 1;
  learn(choice, item.clicked ? feedback.shared_weight() : 1, kSlateRate, false);
}

void WeightLearner::learn_slate(const Feedback& feedback, std::span<const Impression> shown) {
  if (shown.size() == 1) return learn_single(feedback, shown[0]);
  if (!feedback.any_click()) return;
  Choice choice(model_, timely_.moment(), feedback.slate);
  for (size_t i = 0; i < shown.size(); ++i) {
    choice.base[i] = std::log(std::max(shown[i].chance, 1e-20f));
    choice.tastes[i] = shown[i].utility;
    choice.targets[i] = shown[i].clicked / static_cast<float>(feedback.clicks.size());
  }
  const bool is_mixed = crowd_.published.timely || crowd_.foreign > kForeignToLearn;
  const auto [least, most] = std::ranges::minmax(choice.tastes);
  learn(choice, feedback.shared_weight(), kSlateRate, is_mixed && most - least > kLeastTasteRange);
  if (crowd_.lessons < kSlatesAveraged || crowd_.lessons % kJudgedPeriod == 0)
    crowd_.foreign += (is_foreign(feedback, shown) - crowd_.foreign) / kSlatesAveraged;
  if (crowd_.foreign > kForeignToLearn && crowd_.clock.is_real()) learn_reach(feedback);
}

// A slate is pyrec's own if it is in the order of the scores, or if most of it is near their top.
bool WeightLearner::is_foreign(const Feedback& feedback, std::span<const Impression> shown) {
  const float taste_weight = crowd_.published.taste_weight;
  FeatureRows timely(shown.size()), scores(shown.size());
  std::ranges::fill(timely, 0);
  if (crowd_.published.timely) timely_.weigh(feedback.slate, timely.data());
  for (size_t i = 0; i < shown.size(); ++i)
    scores[i] = std::log(std::max(shown[i].chance, 1e-20f) / shown[i].position) +
                (taste_weight - 1) * shown[i].utility + timely[i];
  if (is_ordered(scores)) return false;

  // The rivals' tastes are left out, which errs toward taking a slate for pyrec's own.
  const std::vector<Slot> slots = timely_.candidates();
  FeatureRows rivals(slots.size());
  timely_.rank(slots, rivals.data());
  timely_.rank(feedback.slate, scores.data());
  const size_t rank = std::min(shown.size(), kNearTheTop) + kNearTheTop;
  if (rank >= rivals.size()) return false;
  std::ranges::nth_element(rivals, rivals.begin() + static_cast<ptrdiff_t>(rank), std::greater{});
  size_t near = 0;
  for (size_t i = 0; i < shown.size(); ++i) near += scores[i] + taste_weight * shown[i].utility >= rivals[rank];
  return 4 * near < 3 * shown.size();
}

void WeightLearner::learn_reach(const Feedback& feedback) {
  const std::vector<Slot> slots = timely_.candidates();
  const auto index_of = [&](Slot slot) { return kernels().find(slots.data(), slots.size(), slot); };
  const auto is_listed = [&](uint32_t position) { return index_of(feedback.slate[position]) < slots.size(); };
  const auto clicks = static_cast<float>(std::ranges::count_if(feedback.clicks, is_listed));
  if (clicks == 0) return;
  Choice choice(model_, timely_.moment(), slots);
  for (const uint32_t position : feedback.clicks)
    if (is_listed(position)) choice.targets[index_of(feedback.slate[position])] = 1 / clicks;
  choice.predict(timely_.reach_weights());
  crowd_.reach_weights.step(choice.gradient(feedback.shared_weight()), state_, kReachRate);
}

}  // namespace pyrec
