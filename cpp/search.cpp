#include "search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "scratch.h"

namespace pyrec {
namespace {

constexpr size_t kExpandedTogether = 8, kOfferedTogether = (kExpandedTogether + 1) * Graph::kDegree;
constexpr size_t kEntryPoints = 512, kHistoryRepeated = 64, kMemoriesPerStep = 8;
constexpr float kLeastVariance = 1e-4f;

// At effort 1: the pool's size, the doubtful candidates that a slate scores exactly, and the deviations within which
// an estimate is doubtful.
constexpr float kPool = 112, kSettled = 64, kReach = 2.2f;
constexpr float kVarianceLeft = 0.7f;  // of a sign estimate, once it is known to have passed
constexpr float kRecordError = 0.1f;   // in following an item with a record, as a share of the change
constexpr size_t kStarved = 16;        // a taste with fewer candidates goes back to its anchor
constexpr size_t kExpansionPeriod = 16;
constexpr float kCloseSpreads = 2.5f;

}  // namespace

Search::Search(const ClickModel& model, const Graph& graph, const User& user, Pool& pool, size_t capacity)
    : model_(model), codes_(model.codes()), graph_(graph), user_(user), pool_(pool), capacity_(capacity) {
  while (pool_.size() > capacity_) pool_.erase(pool_.worst());
  pool_.reserve(std::min(capacity_, codes_.size()));
}

// Each showing lowers an item's score a little, so the items that a user has seen gather just below their slate and
// need room of their own.
size_t Search::usual_capacity(const Settings& settings, const User& user) {
  const size_t fresh = std::max<size_t>(static_cast<size_t>(kPool * settings.effort) / 16 * 16, 32);
  const size_t seen = user.beliefs.memory.size() / 48 * 48;
  return std::min(fresh + std::min(seen, 4 * fresh), kMaxRanked);
}

float Search::floor() {
  if (!floor_known_) floor_ = pool_.size() < capacity_ ? kBarred : pool_.scores[pool_.worst()];
  floor_known_ = true;
  return floor_;
}

size_t Search::find(Slot slot) {
  if (!hinted_) return pool_.find(slot);
  const size_t hint = hints_[hint_cell(slot)];
  if (hint == 0) return pool_.size();
  return hint <= pool_.size() && pool_.slots[hint - 1] == slot ? hint - 1 : pool_.find(slot);
}

void Search::make_hints() {
  if (std::exchange(hinted_, true)) return;
  hints_.fill(0);
  const Slot* slots = pool_.slots.data();
  for (size_t i = 0, n = pool_.size(); i < n; ++i) hints_[hint_cell(slots[i])] = static_cast<uint16_t>(i + 1);
}

// The candidates must not be in the pool already. They take the places of the worst, if they are better.
void Search::admit(std::span<const Candidate> candidates) {
  const auto hint = [this](Slot slot, size_t index) { hints_[hint_cell(slot)] = static_cast<uint16_t>(index + 1); };
  floor_known_ &= candidates.empty();
  for (; !candidates.empty() && pool_.size() < capacity_; candidates = candidates.subspan(1)) {
    hint(candidates[0].slot, pool_.size());
    pool_.push(candidates[0]);
  }
  const size_t n = pool_.size(), m = std::min(candidates.size(), n);
  if (m == 0) return;
  Scratch<float, 512> negated(n), scores(candidates.size());
  Scratch<uint32_t, 512> worst(m), best(m);
  std::ranges::transform(pool_.scores, negated.begin(), std::negate{});
  std::ranges::transform(candidates, scores.begin(), &Candidate::score);
  kernels().largest(negated.data(), n, m, worst.data());
  kernels().largest(scores.data(), scores.size(), m, best.data());
  for (size_t i = 0; i < m && scores[best[i]] > pool_.scores[worst[i]]; ++i) {
    hint(candidates[best[i]].slot, worst[i]);
    pool_.set(worst[i], candidates[best[i]]);
  }
}

// Estimates the items from their signs and admits those that may belong in the pool.
void Search::offer(size_t taste, std::span<const Slot> slots) {
  const Beliefs& beliefs = user_.beliefs;
  make_hints();
  for (size_t at = 0; at < slots.size(); at += kOfferedTogether) {
    Slot batch[kOfferedTogether];
    size_t size = 0;
    for (const Slot slot : slots.subspan(at, std::min(kOfferedTogether, slots.size() - at))) {
      // Passes over what this taste has in the pool, but for the rare item whose hint another has taken.
      const size_t held = std::min<size_t>(hints_[hint_cell(slot)] - 1u, pool_.size() - 1);
      batch[size] = slot;
      size += pool_.size() == 0 || (pool_.slots[held] != slot) | (pool_.marks[held].taste != taste);
    }
    for (size_t i = 0; i < std::min<size_t>(size, 16); ++i) codes_.fetch_head(batch[i]);

    const CoarseQuery query(model_.query(beliefs, taste), codes_.width(), 1);
    const float sharpness = model_.sharpness(beliefs), slope = sharpness * query.slope();
    const float error = sharpness * std::sqrt(query.variance()), least = floor();
    // Narrow vectors are cheap to score, and their signs say too little.
    const bool exact = codes_.width() == kBlock;
    const float offset = sharpness * query.offset() + beliefs.tastes[taste].bias + (exact ? error : 0);
    int32_t sums[kOfferedTogether];
    float utilities[kOfferedTogether];
    codes_.sign_sums(query, {batch, size}, sums);
    size_t passed = 0;
    for (size_t i = 0; i < size; ++i) {
      const float utility = slope * static_cast<float>(sums[i]) + offset + codes_.appeal(batch[i]);
      batch[passed] = batch[i];
      utilities[passed] = utility;
      passed += utility > least;
    }
    for (const Slot slot : std::span(batch, passed)) exact ? codes_.fetch(slot) : beliefs.memory.fetch(slot);

    Candidate candidates[kOfferedTogether];
    size_t count = 0;
    for (size_t i = 0; i < passed; ++i) {
      const Slot slot = batch[i];
      if (kernels().find(batch, i, slot) < i) continue;
      const size_t index = find(slot);
      if (index < pool_.size() && pool_.marks[index].taste == taste) continue;
      Candidate& candidate = candidates[count] =
          exact ? model_.score(user_, slot) : model_.recall(user_, slot, {utilities[i], static_cast<uint8_t>(taste)});
      candidate.variance = exact ? 0 : kVarianceLeft * error * error;
      if (index == pool_.size()) {
        count += candidate.score > least;
      } else if (candidate.score > pool_.scores[index]) {  // it suits this taste better
        pool_.set(index, candidate);
      }
    }
    admit({candidates, count});
  }
}

void Search::offer_to_all_tastes(std::span<const Slot> slots) {
  for (size_t taste = 0; taste < user_.beliefs.tastes.size(); ++taste) offer(taste, slots);
}

void Search::reconsider(std::span<const Slot> slots) {
  if (user_.beliefs.tastes.empty()) return;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (i + 4 < slots.size()) codes_.fetch(slots[i + 4]);
    Candidate candidate = model_.score(user_, slots[i]);
    candidate.variance = kLeastVariance;  // the habits may change before the next slate
    if (const size_t index = find(slots[i]); index < pool_.size()) {
      candidate.mark.expanded = pool_.marks[index].expanded;
      candidate.score == kBarred ? pool_.erase(index) : pool_.set(index, candidate);
      floor_known_ = false;
    } else if (candidate.score > floor()) {
      admit({&candidate, 1});
    }
  }
}

// Follows the links of these candidates, and of the anchors that are due.
void Search::expand(std::span<const uint32_t> indices) {
  Slot nodes[kExpandedTogether + kMaxTastes];
  uint8_t tastes[kExpandedTogether + kMaxTastes];
  size_t n = 0;
  for (const uint32_t index : indices) {
    nodes[n] = pool_.slots[index];
    tastes[n++] = pool_.marks[index].taste;
    pool_.marks[index].expanded = true;
  }
  for (uint8_t taste = 0, due = std::exchange(pool_.due, 0); taste < user_.beliefs.tastes.size(); ++taste) {
    nodes[n] = pool_.anchors[taste];
    tastes[n] = taste;
    n += due >> taste & 1 && nodes[n] != kNoSlot;
  }
  uint32_t wanted = 0;
  for (size_t i = 0; i < n; ++i) {
    graph_.fetch(nodes[i]);
    wanted |= 1u << tastes[i];
  }
  make_hints();
  for (; wanted; wanted &= wanted - 1) {
    const auto taste = static_cast<size_t>(std::countr_zero(wanted));
    Slot neighbours[kOfferedTogether];
    Slot* end = neighbours;
    for (size_t i = 0; i < n; ++i)
      if (tastes[i] == taste) end = std::ranges::copy(graph_.links(nodes[i]), end).out;
    offer(taste, {neighbours, end});
  }
}

void Search::explore(size_t depth, size_t budget) {
  Scratch<uint32_t, 256> leaders(std::min(depth, capacity_));
  while (budget) {
    const size_t n = std::min(leaders.size(), pool_.size());
    kernels().largest(pool_.scores.data(), pool_.size(), n, leaders.data());
    size_t count = 0;
    for (size_t i = 0; i < n && count < std::min(budget, kExpandedTogether); ++i) {
      leaders[count] = leaders[i];
      count += !pool_.marks[leaders[i]].expanded;
    }
    if (count == 0 && !pool_.due) return;
    expand(leaders.first(count));
    budget -= count;
  }
}

void Search::open(size_t depth) {
  if (user_.beliefs.tastes.empty()) return;
  if (codes_.size() <= capacity_) return reconsider(entry_points(codes_.size(), capacity_));

  std::vector<Slot> clicked;
  for (const Trace& trace : user_.beliefs.memory.cells())
    if (trace.slot != kNoSlot && trace.ever_clicked) clicked.push_back(trace.slot);
  if (model_.repeat() == Repeat::kLearn) reconsider(clicked);
  std::vector<Slot> starts = entry_points(codes_.size(), clicked.empty() ? kEntryPoints : 0);
  for (const Slot i : entry_points(clicked.size(), kEntryPoints / Graph::kDegree)) {
    starts.insert(starts.end(), graph_.links(clicked[i]).begin(), graph_.links(clicked[i]).end());
    pool_.anchors[model_.match(user_.beliefs, clicked[i]).taste] = clicked[i];
  }
  offer_to_all_tastes(starts);
  explore(depth, 8 * depth);
  if (!clicked.empty() && (pool_.size() < capacity_ || !is_close(pool_.worst()))) {
    offer_to_all_tastes(entry_points(codes_.size(), kEntryPoints));
    explore(depth, 8 * depth);
  }
  if (pool_.size() < capacity_) offer_to_all_tastes(entry_points(codes_.size(), codes_.size()));  // most slots are free
}

// Whether a candidate is near its taste. If not, the links may have led to the wrong part of the graph.
bool Search::is_close(size_t index) const {
  return codes_.cosine(model_.query(user_.beliefs, pool_.marks[index].taste), pool_.slots[index]) >
         std::min(kCloseSpreads * model_.spread(), 0.5f);
}

// Estimates what an update added to each candidate's score, and the variance of that estimate.
void Search::estimate_gains(const Motion& motion, std::span<float> gains, std::span<float> doubts) {
  const size_t n = pool_.size(), width = codes_.width(), n_tastes = user_.beliefs.tastes.size();
  const float sharpness = model_.sharpness(user_.beliefs);
  Scratch<int32_t, 512> sums(n);
  Scratch<uint32_t, 512> members(n), slots(n);
  for (size_t taste = 0; taste < n_tastes; ++taste) {
    size_t count = n;
    if (n_tastes > 1) {
      count = kernels().matching(reinterpret_cast<const uint8_t*>(pool_.marks.data()), n, 7,
                                 static_cast<uint8_t>(taste), members.data());
      if (count < kStarved && (user_.beliefs.step + taste) % 2 == 0) pool_.due |= static_cast<uint8_t>(1 << taste);
    }
    const Motion::Shift& shift = motion.shifts[taste];
    float slope = 0, offset = shift.bias, variance = kLeastVariance;
    if (shift.length == 0) {
      std::fill_n(sums.begin(), count, 0);
    } else {
      for (size_t i = 0; n_tastes > 1 && i < count; ++i) slots[i] = pool_.slots[members[i]];
      const CoarseQuery change(motion.change(taste, width), width, shift.length);
      codes_.sign_sums(change, {n_tastes > 1 ? slots.data() : pool_.slots.data(), count}, sums.data());
      slope = sharpness * change.slope();
      offset += sharpness * change.offset();
      variance += sharpness * sharpness * change.variance();
    }
    const auto write = [&](auto place) {
      for (size_t i = 0; i < count; ++i) {
        gains[place(i)] = slope * static_cast<float>(sums[i]) + offset;
        doubts[place(i)] = variance;
      }
    };
    n_tastes > 1 ? write([&](size_t i) { return members[i]; }) : write(std::identity{});
  }
}

void Search::follow(const Motion& motion, const Feedback& feedback) {
  if (std::ranges::any_of(motion.shifts, &Motion::Shift::replaced))
    return pool_.clear();  // the next slate starts afresh
  const size_t n = pool_.size();
  Scratch<float, 512> gains(n), doubts(n);
  estimate_gains(motion, gains, doubts);

  // The part of an item's odds that its record fixes follows neither the taste nor the level.
  float* __restrict scores = pool_.scores.data(), * __restrict variances = pool_.variances.data();
  const auto* marks = reinterpret_cast<const uint8_t*>(pool_.marks.data());
  const float level = motion.level;
  for (size_t i = 0; i < n; ++i) {
    const float record = static_cast<float>(marks[i] >> 4), change = gains[i] + level;
    scores[i] += gains[i] - record / 16 * change;
    variances[i] += doubts[i] + (record > 0 ? kRecordError * kRecordError * (change * change + 0.25f) : 0);
  }
  floor_known_ = false;
  // What a candidate's links led to was judged by an older taste and a higher floor, so each gets its turn again.
  for (size_t i = user_.beliefs.step % kExpansionPeriod; i < n; i += kExpansionPeriod) pool_.marks[i].expanded = false;

  reconsider(feedback.slate);
  if (feedback.clicked != Feedback::kNoClick) {  // the taste moved toward this item, so its neighbours gained most
    pool_.anchors[motion.clicked_taste] = feedback.slate[feedback.clicked];
    pool_.due |= static_cast<uint8_t>(1 << motion.clicked_taste);
  }
  if (model_.repeat() == Repeat::kLearn) reconsider_repeats();
}

// Clicked items drop out of the pool. This brings them back when their situation changes for the better.
void Search::reconsider_repeats() {
  using namespace situation;
  const Habits& habits = model_.habits();
  const auto changes = [&](size_t now) {
    return std::max(habits.log_factor(now), habits.log_factor(now - 1)) > -8 &&
           std::fabs(habits.log_factor(now) - habits.log_factor(now - 1)) > 0.2f;
  };
  const Beliefs& beliefs = user_.beliefs;
  const uint32_t steps = beliefs.step - beliefs.visit_start;
  Slot due[kLags.size() + kMemoriesPerStep];
  size_t n = 0;
  for (size_t i = 1; i < kLags.size() && kLags[i] <= steps; ++i) {
    const size_t then = (steps - kLags[i] - 1) % kRecentSteps;
    if (kLags[i] < steps && then < user_.recent_clicks.size() && changes(kClickedThisVisit + i))
      if (const Slot slot = user_.recent_clicks[then]; slot != kNoSlot) codes_.fetch(due[n++] = slot);
    if (kLags[i] == steps && changes(kInHistory + i))
      reconsider(std::span(user_.history).last(std::min(user_.history.size(), kHistoryRepeated)));
  }
  // Old favourites that the pool had no room for get another look in turn.
  const auto cells = beliefs.memory.cells();
  for (size_t i = 0, cell = cells.empty() ? 0 : beliefs.step * kMemoriesPerStep % cells.size();
       i < kMemoriesPerStep && cell < cells.size(); ++i, ++cell) {
    const Trace& trace = cells[cell];
    if (trace.slot != kNoSlot && trace.ever_clicked &&
        habits.log_factor(of(trace, beliefs.step, beliefs.visit_start)) > -4 && pool_.find(trace.slot) == pool_.size())
      codes_.fetch(due[n++] = trace.slot);
  }
  reconsider({due, n});
}

void Search::settle(std::span<const uint32_t> indices) {
  constexpr size_t kAhead = 6;
  const auto fetch = [&](size_t i) {
    if (i >= indices.size()) return;
    codes_.fetch(pool_.slots[indices[i]]);
    user_.beliefs.memory.fetch(pool_.slots[indices[i]]);
  };
  for (size_t i = 0; i < kAhead; ++i) fetch(i);
  for (size_t i = 0; i < indices.size(); ++i) {
    fetch(i + kAhead);
    const uint32_t index = indices[i];
    Candidate candidate = model_.score(user_, pool_.slots[index]);
    candidate.mark.expanded = pool_.marks[index].expanded;
    pool_.set(index, candidate);
  }
  floor_known_ = false;
}

size_t Search::best(size_t k, const float* bonus, uint32_t* indices) {
  const size_t n = pool_.size();
  k = std::min(k, n);
  if (k == 0) return 0;
  Scratch<float, 512> boosted(bonus ? n : 0);
  Scratch<uint32_t, 512> doubtful(n);
  const float* values = bonus ? boosted.data() : pool_.scores.data();
  float reach = kReach * std::sqrt(std::sqrt(model_.settings().effort));
  size_t budget = k + static_cast<size_t>(kSettled * model_.settings().effort);
  for (size_t count = 1; count;) {
    for (size_t i = 0; i < boosted.size(); ++i) boosted[i] = pool_.scores[i] + bonus[i];
    kernels().largest(values, n, k, indices);
    const float bar = std::max(values[indices[k - 1]], -1e9f);
    // Where many candidates all but tie, which of them wins matters little.
    while ((count = kernels().contenders(values, pool_.variances.data(), n, reach, bar - 1e-3f, doubtful.data())) >
               budget &&
           reach > 0)
      reach = reach > 0.5f && budget ? 0.7f * reach : 0;
    budget -= std::min(count, budget);
    settle(doubtful.first(count));
  }
  std::sort(indices, indices + k,
            [&](uint32_t a, uint32_t b) { return values[a] > values[b] || (values[a] == values[b] && a < b); });
  while (k && values[indices[k - 1]] == kBarred) --k;
  return k;
}

bool Search::trusts(float score) const {
  return pool_.size() >= codes_.size() ||
         2 * static_cast<size_t>(std::ranges::count_if(pool_.scores, [score](float other) { return other > score; })) <
             pool_.size();
}

}  // namespace pyrec
