#include "click_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "scratch.h"
#include "topics.h"

namespace pyrec {
namespace {

constexpr float kFirstLevelVariance = 1.5f;
constexpr float kShortMemory = 4;
constexpr float kFamiliarity = 0.3f;  // how fast optimism about an item wears off
constexpr uint32_t kLastingSteps = 20;

float highest_bias(const Beliefs& beliefs) { return std::ranges::max(beliefs.tastes, {}, &Taste::bias).bias; }

// What the model makes of one item of a slate.
struct Shown {
  Match match;
  size_t situation;
  float own_odds;  // with the user's record of the item, but without the factors
  float factor;    // for its situation and position
  float novelty;   // the share of a surprise that the item's record does not absorb
  float weight;
};

}  // namespace

void ClickModel::match_chunk(const Beliefs& beliefs, std::span<const Slot> slots, Match* __restrict matches) const {
  const size_t n = beliefs.tastes.size();
  // Where rows lie close together, as in a scan, the CPU's own fetching is quicker.
  const bool is_dense = slots.size() == kChunk && slots.back() - slots.front() < 2 * kChunk;
  for (size_t i = 0; !is_dense && i < slots.size(); ++i) codes_.fetch(slots[i]);
  Products products[kChunk];
  codes_.dots(beliefs.queries.data(), n, slots, products);
  const float per_unit = sharpness(beliefs) / kUnit;
  for (size_t i = 0; i < slots.size(); ++i) matches[i] = {n ? kBarred : 0, 0};
  for (uint8_t taste = 0; taste < n; ++taste) {
    const float bias = beliefs.tastes[taste].bias;
    for (size_t i = 0; i < slots.size(); ++i) {
      const float utility = static_cast<float>(products[i][taste]) * (per_unit * codes_.scale(slots[i])) + bias;
      // The tastes come in rising order, so this needs no branch.
      matches[i].taste = std::max(matches[i].taste, static_cast<uint8_t>(taste * (utility > matches[i].utility)));
      matches[i].utility = std::max(matches[i].utility, utility);
    }
  }
  for (size_t i = 0; i < slots.size(); ++i) matches[i].utility += codes_.appeal(slots[i]);
}

void ClickModel::score(const User& user, std::span<const Slot> slots, Candidate* candidates) const {
  in_chunks(slots, [&](size_t at, std::span<const Slot> some) {
    uint32_t known[kChunk];
    size_t n_known = 0;
    for (uint32_t i = 0; i < some.size(); ++i) {
      known[n_known] = i;
      n_known += user.may_know(some[i]);
    }
    for (const uint32_t i : std::span(known, n_known)) user.beliefs.memory.fetch(some[i]);
    Match matches[kChunk];
    match_chunk(user.beliefs, some, matches);
    for (size_t i = 0; i < some.size(); ++i) candidates[at + i] = fresh(some[i], matches[i], 0);
    for (const uint32_t i : std::span(known, n_known)) add_record(user, candidates[at + i]);
  });
}

void ClickModel::add_record(const User& user, Candidate& candidate) const {
  const Beliefs& beliefs = user.beliefs;
  const Trace* trace = beliefs.memory.find(candidate.slot);
  if (repeat_ == Repeat::kNever &&
      ((trace && trace->ever_clicked) || std::ranges::binary_search(user.old_clicks, candidate.slot))) {
    candidate.score = kBarred;
  } else if (trace) {
    const float trust = settings_.item_trust, expected = trace->exposure * odds(candidate.score + beliefs.level);
    const float clicks = static_cast<float>(trace->clicks);
    candidate.score += std::log((trust + clicks) / (trust + expected)) +
                       habits_.log_factor(situation::of(*trace, beliefs.step, beliefs.visit_start));
    // Optimism about the untried is a penalty on the rest, so that most items' scores need no change.
    const float novelty = trust / (trust + kFamiliarity * (clicks + expected));
    candidate.score -= optimism_ * (1 - novelty);
    candidate.mark.record = std::clamp(static_cast<int>(16 * expected / (trust + expected) + 0.5f), 1, 15) & 15;
  }
}

Trace& ClickModel::remember(User& user, Slot slot) const {
  return user.beliefs.memory.touch(slot, user.beliefs.step, repeat_ == Repeat::kNever ? &user.old_clicks : nullptr);
}

void ClickModel::note_click(User& user, Trace& trace) const {
  if (trace.clicks == Trace::kMaxClicks) {
    trace.clicks /= 2;
    trace.exposure /= 2;
  }
  ++trace.clicks;
  trace.ever_clicked = trace.clicked_this_visit = true;
  trace.step = user.beliefs.step & Trace::kStepMask;
}

void ClickModel::begin(User& user, std::span<const Slot> history) const {
  for (const Slot slot : history) {
    Trace& trace = remember(user, slot);
    trace.in_history = trace.ever_clicked = true;
  }
  const auto recent = history.last(std::min(history.size(), kMaxHistory));
  const auto most = static_cast<size_t>(settings_.max_tastes);
  Beliefs& beliefs = user.beliefs;
  for (const Topic& topic : find_topics(codes_, recent, most, split_cosine(), settings_.blend, spread_)) {
    beliefs.queries.reserve(beliefs.queries.size() + topic.query.size());
    beliefs.queries.insert(beliefs.queries.end(), topic.query.begin(), topic.query.end());
    beliefs.tastes.push_back({settings_.share * std::log(topic.size / static_cast<float>(recent.size())),
                              std::min(topic.mass, settings_.max_mass)});
  }
}

void ClickModel::begin_visit(User& user) const {
  for (Trace& trace : user.beliefs.memory.cells()) trace.showings = trace.clicked_this_visit = false;
  user.beliefs.visit_start = user.beliefs.step;
  Outlook lasting = std::exchange(user.beliefs.lasting, {});
  if (!lasting.tastes.empty()) static_cast<Outlook&>(user.beliefs) = std::move(lasting);
}

// The taste that a clicked item belongs to. An item far from them all starts one, in place of the least if need be.
size_t ClickModel::taste_for_click(Beliefs& beliefs, Slot slot, size_t best, Motion& motion) const {
  const size_t n = beliefs.tastes.size(), width = codes_.width();
  if (n && codes_.cosine(query(beliefs, best), slot) >= split_cosine()) return best;
  for (size_t taste = 0; taste < n; ++taste)
    if (codes_.cosine(query(beliefs, taste), slot) >= split_cosine()) return taste;

  size_t place = n;
  if (n >= static_cast<size_t>(settings_.max_tastes)) {
    if (n == 1) return best;
    const auto worth = [](const Taste& taste) { return taste.bias + std::log(taste.mass); };
    place = static_cast<size_t>(std::ranges::min_element(beliefs.tastes, {}, worth) - beliefs.tastes.begin());
  }
  float mass = 1;
  for (const Taste& taste : beliefs.tastes) mass = std::max(mass, taste.mass);
  const Taste fresh{n ? highest_bias(beliefs) - settings_.share * std::log(mass) : 0, 1};
  if (place == n) {
    beliefs.queries.reserve((n + 1) * width);
    beliefs.queries.resize((n + 1) * width);
    beliefs.tastes.push_back(fresh);
  }
  beliefs.tastes[place] = fresh;
  codes_.as_query(slot, &beliefs.queries[place * width]);
  motion.shifts[place].replaced = true;
  return place;
}

// With nothing to compare the click with, a taste is the running mean of its clicks, and gains on the others.
void ClickModel::learn_bare_click(User& user, Slot slot, Motion& motion) const {
  Beliefs& beliefs = user.beliefs;
  const Match matched = match(beliefs, slot);
  // With a short memory a taste reaches a new subject at once, and keeps a trace of the last.
  const bool follows = settings_.bare_mass < kShortMemory && !beliefs.tastes.empty();
  const size_t index = follows ? matched.taste : taste_for_click(beliefs, slot, matched.taste, motion);
  const size_t width = codes_.width();
  motion.clicked_taste = index;
  if (!motion.shifts[index].replaced) {
    Taste& taste = beliefs.tastes[index];
    const int8_t* code = codes_.code(slot);
    const float mass = std::min(taste.mass, settings_.bare_mass), weight = codes_.scale(slot) / mass;
    motion.shifts[index].length =
        kernels().move(&beliefs.queries[index * width], &code, &weight, 1, width, motion.change(index, width));
    taste.mass = std::max(taste.mass, std::min(taste.mass + 0.5f, settings_.bare_mass));
    // exp(bias / share) is the taste's running share of the clicks.
    const float rate = 1 / settings_.bare_mass, share = std::max(settings_.share, 0.01f);
    for (size_t other = 0; other < beliefs.tastes.size(); ++other) {
      float& bias = beliefs.tastes[other].bias;
      const float next =
          std::max(share * std::log((1 - rate) * odds(bias / share) + (other == index ? rate : 1e-9f)), -kMaxBias);
      motion.shifts[other].bias = next - bias;
      bias = next;
    }
  }
  ++beliefs.step;
  Trace& trace = remember(user, slot);
  trace.ever_clicked = trace.clicked_this_visit = true;
  trace.step = beliefs.step & Trace::kStepMask;
}

void ClickModel::learn(User& user, const Feedback& feedback, Tally& tally, Motion& motion,
                       std::vector<Impression>* impressions) const {
  Beliefs& beliefs = user.beliefs;
  if (settings_.drift_resets && beliefs.step - beliefs.visit_start == kLastingSteps) beliefs.lasting = beliefs;
  if (feedback.bare) return learn_bare_click(user, feedback.slate[feedback.clicked], motion);
  const auto slate = feedback.slate;
  const size_t n = slate.size(), width = codes_.width();
  const bool any_click = feedback.clicked != Feedback::kNoClick;
  const float trust = settings_.item_trust;

  Scratch<Shown> shown(n);
  Scratch<Match> matches(n);
  match(beliefs, slate, matches.data());
  for (size_t i = 0; i < n; ++i) shown[i].match = matches[i];
  if (beliefs.level_variance == 0) {  // with nothing known, a click is as likely as none
    float mean = 0;
    for (const Shown& item : shown) mean += item.match.utility / static_cast<float>(n);
    beliefs.level = -mean - std::log(static_cast<float>(n));
    beliefs.level_variance = kFirstLevelVariance;
  }

  // The user chooses among the items and not clicking, in proportion to their odds.
  float slate_odds = 0;
  for (size_t i = 0; i < n; ++i) {
    Shown& item = shown[i];
    const Trace* known = beliefs.memory.find(slate[i]);
    const Trace trace = known ? *known : Trace{};
    const float plain = odds(item.match.utility + beliefs.level), expected = trace.exposure * plain;
    item.situation = situation::of(trace, beliefs.step, beliefs.visit_start);
    item.novelty = trust / (trust + expected);
    item.own_odds = plain * (trust + static_cast<float>(trace.clicks)) / (trust + expected);
    item.factor = habits_.factor(item.situation);
    if (settings_.learn_position) item.factor *= habits_.factor(situation::at_position(i));
    slate_odds += item.own_odds * item.factor;
  }

  // One Kalman step on the level, which takes the part of the surprise that is about the user and not the items.
  const float click_chance = slate_odds / (1 + slate_odds);
  beliefs.level_variance = 1 / (1 / beliefs.level_variance + click_chance * (1 - click_chance));
  const float level_step = std::clamp(beliefs.level_variance * (any_click - click_chance), -2.0f, 2.0f);
  beliefs.level = std::clamp(beliefs.level + level_step, -1e4f, 1e4f);
  beliefs.level_variance = std::min(beliefs.level_variance + settings_.level_drift, kFirstLevelVariance);
  motion.level = level_step;
  const float total = 1 + slate_odds, total_after = 1 + slate_odds * std::exp(level_step);

  ++beliefs.step;
  if (any_click) {
    Match& matched = shown[feedback.clicked].match;
    matched.taste = static_cast<uint8_t>(taste_for_click(beliefs, slate[feedback.clicked], matched.taste, motion));
    motion.clicked_taste = matched.taste;
  }
  std::array<float, kMaxTastes> surprise{}, chance{};
  for (size_t i = 0; i < n; ++i) {
    Shown& item = shown[i];
    const bool clicked = i == feedback.clicked;
    const float item_odds = item.own_odds * item.factor, p = item_odds / total;
    const float unfactored = item_odds / habits_.factor(item.situation);
    tally.add(item.situation, clicked, unfactored / (std::max(total - item_odds, 1.0f) + unfactored));
    const float position = settings_.learn_position ? habits_.factor(situation::at_position(i)) : 1;
    tally.add(situation::at_position(i), clicked, p / position);

    item.weight = item.novelty * (settings_.push * (clicked - p) + settings_.pull * clicked);
    surprise[item.match.taste] += item.novelty * (clicked - p);
    chance[item.match.taste] += item.novelty * (any_click ? clicked : settings_.miss_mass * item_odds / slate_odds);

    Trace& trace = remember(user, slate[i]);
    trace.exposure = std::min(trace.exposure + item.factor / total_after, 1e6f);
    if (trace.showings < Trace::kMaxShowings) ++trace.showings;
    if (!trace.clicked_this_visit) trace.step = beliefs.step & Trace::kStepMask;
    if (clicked) note_click(user, trace);
    if (impressions)
      impressions->push_back({slate[i], item.match.taste, clicked, item.factor / total_after, item.weight, p});
  }

  Scratch<const int8_t*> rows(n);
  Scratch<float> weights(n);
  for (size_t index = 0; index < beliefs.tastes.size(); ++index) {
    Taste& taste = beliefs.tastes[index];
    Motion::Shift& shift = motion.shifts[index];
    size_t count = 0;
    for (size_t i = 0; i < n && !shift.replaced; ++i) {
      if (shown[i].match.taste != index) continue;
      rows[count] = codes_.code(slate[i]);
      weights[count++] = shown[i].weight * codes_.scale(slate[i]) / taste.mass;
    }
    if (count == 0) continue;
    shift.length = kernels().move(&beliefs.queries[index * width], rows.data(), weights.data(), count, width,
                                  motion.change(index, width));
    if (beliefs.tastes.size() > 1) {
      shift.bias = std::clamp(taste.bias + settings_.bias_rate * surprise[index], -kMaxBias, kMaxBias) - taste.bias;
      taste.bias += shift.bias;
    }
    taste.mass = std::min(taste.mass + 0.5f * chance[index], settings_.max_mass);
  }
}

}  // namespace pyrec
