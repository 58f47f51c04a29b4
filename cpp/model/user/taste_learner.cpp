#include "model/user/taste_learner.h"

#include <numeric>

#include "base/scratch.h"
#include "model/user/topics.h"

namespace pyrec {
namespace {

constexpr float kMassOfAClick = 0.5f;  // beside a history item's 1: clicks among like items say less
constexpr float kHighestSplit = 0.5f;  // a cosine: with few dimensions a spread is wide, and every click would split
constexpr float kSameTaste = 0.5f;     // a cosine

// The bias that stands for one click, were a set of tastes' evidence shared out by their biases.
float bias_of_a_click(const Preferences& preferences, float share) {
  float total = 0, mass = 0;
  for (const Taste& taste : preferences.tastes) total += odds(taste.bias / share), mass += taste.mass;
  return share * std::log(total / mass);
}

}  // namespace

float TasteLearner::split_cosine() const { return std::min(settings_.split * spread_, kHighestSplit); }

void TasteLearner::begin(std::span<const Slot> items) {
  std::vector<Slot> history;
  std::ranges::copy_if(items, std::back_inserter(history), [this](Slot slot) { return codes_.has_vector(slot); });
  const auto most = static_cast<size_t>(settings_.max_tastes);
  Array<int16_t>& queries = preferences_.queries;
  for (const Topic& topic : find_topics(codes_, history, most, split_cosine(), settings_.blend, spread_)) {
    queries.reserve(queries.size() + topic.query.size());
    queries.insert(queries.end(), topic.query.begin(), topic.query.end());
    preferences_.tastes.push_back({settings_.share * std::log(topic.size / static_cast<float>(history.size())),
                                   std::min(topic.mass, settings_.max_mass)});
  }
}

size_t TasteLearner::least_taste() const {
  const auto worth = [](const Taste& taste) { return taste.bias + std::log(taste.mass); };
  return static_cast<size_t>(std::ranges::min_element(preferences_.tastes, {}, worth) - preferences_.tastes.begin());
}

void TasteLearner::absorb(const Preferences& other) {
  Array<Taste>& tastes = preferences_.tastes;
  const size_t width = codes_.width();
  const float share = std::max(settings_.share, 0.01f);
  const float shift =
      tastes.empty() || other.tastes.empty() ? 0 : bias_of_a_click(preferences_, share) - bias_of_a_click(other, share);
  for (size_t index = 0; index < other.tastes.size(); ++index) {
    const int16_t* added = &other.queries[index * width];
    const Taste taste{std::clamp(other.tastes[index].bias + shift, -kMaxBias, kMaxBias), other.tastes[index].mass};
    std::vector<float> cosines;
    for (size_t own = 0; own < tastes.size(); ++own)
      cosines.push_back(static_cast<float>(std::inner_product(added, added + width, query(own), int64_t{0})) /
                        (kUnit * kUnit));
    auto place = static_cast<size_t>(std::ranges::max_element(cosines) - cosines.begin());
    if (!tastes.empty() && (cosines[place] >= kSameTaste || settings_.max_tastes < 2)) {
      Taste& own = tastes[place];
      std::vector<float> sum(width);
      for (size_t i = 0; i < width; ++i) sum[i] = own.mass * query(place)[i] + taste.mass * added[i];
      normalise(sum);
      write_query(sum, query(place));
      own = {std::min(share * std::log(odds(own.bias / share) + odds(taste.bias / share)), kMaxBias),
             std::min(own.mass + taste.mass, settings_.max_mass)};
      continue;
    }
    place = tastes.size() < static_cast<size_t>(settings_.max_tastes) ? tastes.size() : least_taste();
    tastes.resize(std::max(tastes.size(), place + 1));
    preferences_.queries.resize(tastes.size() * width);
    tastes[place] = taste;
    std::copy_n(added, width, query(place));
  }
}

size_t TasteLearner::taste_for_click(Slot slot, size_t best, uint32_t& replaced) {
  if (!codes_.has_vector(slot)) return best;
  Array<Taste>& tastes = preferences_.tastes;
  const size_t n = tastes.size(), width = codes_.width();
  if (n && codes_.cosine(query(best), slot) >= split_cosine()) return best;
  for (size_t taste = 0; taste < n; ++taste)
    if (codes_.cosine(query(taste), slot) >= split_cosine()) return taste;

  size_t place = n;
  if (n >= static_cast<size_t>(settings_.max_tastes)) {
    if (n == 1) return best;
    place = least_taste();
  }
  float mass = 1;
  for (const Taste& taste : tastes) mass = std::max(mass, taste.mass);
  const Taste fresh{n ? std::ranges::max(tastes, {}, &Taste::bias).bias - settings_.share * std::log(mass) : 0, 1};
  if (place == n) {
    preferences_.queries.reserve((n + 1) * width);
    preferences_.queries.resize((n + 1) * width);
    tastes.push_back(fresh);
  }
  tastes[place] = fresh;
  codes_.as_query(slot, query(place));
  replaced |= 1u << place;
  return place;
}

void TasteLearner::learn_slate(std::span<const Impression> shown, float click_weight, uint32_t replaced) {
  const size_t width = codes_.width();
  const float scale = strength(click_weight);
  Scratch<const int8_t*> rows(shown.size());
  Scratch<float> weights(shown.size());
  for (size_t index = 0; index < preferences_.tastes.size(); ++index) {
    Taste& taste = preferences_.tastes[index];
    if (replaced >> index & 1) continue;
    size_t count = 0;
    float surprise = 0, evidence = 0;
    for (const Impression& item : shown) {
      if (item.taste != index) continue;
      surprise += scale * item.novelty * (item.clicked - item.chance);
      evidence += scale * item.novelty * item.share;
      rows[count] = codes_.code(item.slot);
      weights[count++] = scale * weight(settings_, item) * codes_.scale(item.slot) / taste.mass;
    }
    if (count == 0) continue;
    kernels().move(query(index), rows.data(), weights.data(), count, width);
    if (preferences_.tastes.size() > 1)
      taste.bias = std::clamp(taste.bias + settings_.bias_rate * surprise, -kMaxBias, kMaxBias);
    taste.mass = std::min(taste.mass + kMassOfAClick * evidence, settings_.max_mass);
  }
}

// With nothing to compare the click with, a taste is the running mean of its clicks, and gains on the others.
void TasteLearner::learn_bare_click(Slot slot, float click_weight, size_t best) {
  if (!codes_.has_vector(slot)) return;
  uint32_t replaced = 0;
  Array<Taste>& tastes = preferences_.tastes;
  const size_t index = taste_for_click(slot, best, replaced), width = codes_.width();
  if (replaced) return;

  Taste& taste = tastes[index];
  const int8_t* code = codes_.code(slot);
  const float scale = strength(click_weight),
              step = scale * codes_.scale(slot) / std::min(taste.mass, settings_.bare_mass);
  kernels().move(query(index), &code, &step, 1, width);
  taste.mass = std::max(taste.mass, std::min(taste.mass + scale * kMassOfAClick, settings_.bare_mass));
  // exp(bias / share) is the taste's running share of the clicks.
  const float rate = std::min(scale / settings_.bare_mass, 1.0f), share = std::max(settings_.share, 0.01f);
  for (size_t other = 0; other < tastes.size(); ++other) {
    float& bias = tastes[other].bias;
    bias = std::max(share * std::log((1 - rate) * odds(bias / share) + (other == index ? rate : 1e-9f)), -kMaxBias);
  }
}

}  // namespace pyrec
