#include "search.h"

#include <algorithm>
#include <cmath>

#include "scratch.h"

namespace pyrec {
namespace {

constexpr size_t kExpandedTogether = 8, kOfferedTogether = kExpandedTogether * Graph::kDegree;
constexpr size_t kEntryPoints = 512, kHistoryRepeated = 64, kMemoriesPerStep = 8;
constexpr float kLeastVariance = 1e-4f;

}  // namespace

Search::Search(const ClickModel& model, const Graph& graph, const User& user, Pool& pool, size_t capacity)
    : model_(model), codes_(model.codes()), graph_(graph), user_(user), pool_(pool), capacity_(capacity) {
  while (pool_.size() > capacity_) pool_.erase(pool_.worst());
}

size_t Search::usual_capacity(const Settings& settings) {
  return std::clamp<size_t>(static_cast<size_t>(settings.pool * settings.effort) / 16 * 16, 32, kMaxRanked);
}

void Search::find_floor() {
  floor_known_ = true;
  floor_ = kBarred;
  if (pool_.size() == capacity_) floor_ = pool_.scores[worst_ = pool_.worst()];
}

// The candidate must not be in the pool already.
void Search::admit(const Candidate& candidate) {
  if (!floor_known_) find_floor();
  if (!(candidate.score > floor_)) return;
  if (pool_.size() < capacity_) {
    pool_.push(candidate);
  } else {
    pool_.set(worst_, candidate);
  }
  find_floor();
}

// Estimates the items from their signs and admits those that may belong in the pool.
void Search::offer(size_t taste, const CoarseQuery& query, std::span<const Slot> slots) {
  const float sharpness = model_.sharpness(user_.beliefs), slope = sharpness * query.slope();
  const float offset = sharpness * query.offset() + user_.beliefs.tastes[taste].bias;
  const float variance = sharpness * sharpness * query.variance();
  // Narrow vectors are cheap to score, and their signs say too little.
  const bool exact = codes_.width() == kBlock, several_tastes = user_.beliefs.tastes.size() > 1;
  const float margin = exact ? std::sqrt(variance) : 0;
  if (!floor_known_) find_floor();

  for (size_t at = 0; at < slots.size(); at += kOfferedTogether) {
    const auto batch = slots.subspan(at, std::min(kOfferedTogether, slots.size() - at));
    int32_t sums[kOfferedTogether];
    float utilities[kOfferedTogether];
    uint16_t passed[kOfferedTogether];
    codes_.sign_sums(query, batch, sums);
    size_t n = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
      utilities[i] = slope * static_cast<float>(sums[i]) + offset + codes_.appeal(batch[i]);
      passed[n] = static_cast<uint16_t>(i);
      n += utilities[i] + margin > floor_;
    }
    size_t fresh = 0;
    for (const uint16_t i : std::span(passed, n)) {
      const size_t index = pool_.find(batch[i]);
      passed[fresh] = i;
      fresh += index == pool_.size();
      if (several_tastes && index < pool_.size() && pool_.marks[index].taste != taste &&
          utilities[i] > pool_.scores[index])
        reconsider(batch.subspan(i, 1));  // it may suit this taste better
    }
    for (const uint16_t i : std::span(passed, fresh))
      exact ? codes_.fetch(batch[i]) : user_.beliefs.memory.fetch(batch[i]);
    for (const uint16_t i : std::span(passed, fresh)) {
      if (utilities[i] + margin <= floor_ || pool_.find(batch[i]) < pool_.size()) continue;
      Candidate candidate = exact ? model_.score(user_, batch[i])
                                  : model_.recall(user_, batch[i], {utilities[i], static_cast<uint8_t>(taste)});
      candidate.variance = exact ? 0 : variance;
      admit(candidate);
    }
  }
}

void Search::offer_to_all_tastes(std::span<const Slot> slots) {
  for (size_t taste = 0; taste < user_.beliefs.tastes.size(); ++taste)
    offer(taste, CoarseQuery(model_.query(user_.beliefs, taste), codes_.width(), 1), slots);
}

void Search::reconsider(std::span<const Slot> slots) {
  if (user_.beliefs.tastes.empty()) return;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (i + 4 < slots.size()) codes_.fetch(slots[i + 4]);
    Candidate candidate = model_.score(user_, slots[i]);
    if (const size_t index = pool_.find(slots[i]); index < pool_.size()) {
      candidate.mark.expanded = pool_.marks[index].expanded;
      candidate.score == kBarred ? pool_.erase(index) : pool_.set(index, candidate);
      floor_known_ = false;
    } else {
      admit(candidate);
    }
  }
}

void Search::expand(std::span<const uint32_t> indices) {
  Slot nodes[kExpandedTogether];
  uint8_t tastes[kExpandedTogether];
  uint32_t wanted = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    graph_.fetch(nodes[i] = pool_.slots[indices[i]]);
    wanted |= 1u << (tastes[i] = pool_.marks[indices[i]].taste);
    pool_.marks[indices[i]].expanded = true;
  }
  for (; wanted; wanted &= wanted - 1) {
    const auto taste = static_cast<size_t>(std::countr_zero(wanted));
    const CoarseQuery query(model_.query(user_.beliefs, taste), codes_.width(), 1);
    Slot neighbours[kOfferedTogether];
    Slot* end = neighbours;
    for (size_t i = 0; i < indices.size(); ++i)
      if (tastes[i] == taste) end = std::ranges::copy(graph_.links(nodes[i]), end).out;
    offer(taste, query, {neighbours, end});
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
    if (count == 0) return;
    expand(leaders.first(count));
    budget -= count;
  }
}

void Search::open(size_t depth) {
  if (user_.beliefs.tastes.empty()) return;
  pool_.reserve(std::min(capacity_, codes_.size()));
  if (codes_.size() <= capacity_) return reconsider(entry_points(codes_.size(), capacity_));

  std::vector<Slot> clicked;
  for (const Trace& trace : user_.beliefs.memory.cells())
    if (trace.slot != kNoSlot && trace.ever_clicked) clicked.push_back(trace.slot);
  if (model_.repeat() == Repeat::kLearn) reconsider(clicked);
  std::vector<Slot> starts = entry_points(codes_.size(), clicked.empty() ? kEntryPoints : 0);
  for (const Slot i : entry_points(clicked.size(), kEntryPoints / Graph::kDegree))
    starts.insert(starts.end(), graph_.links(clicked[i]).begin(), graph_.links(clicked[i]).end());
  offer_to_all_tastes(starts);
  if (pool_.size() < Graph::kChosen) offer_to_all_tastes(entry_points(codes_.size(), kEntryPoints));
  explore(depth, 8 * depth);
}

void Search::follow(const Motion& motion, const Feedback& feedback) {
  const size_t n = pool_.size(), width = codes_.width(), n_tastes = user_.beliefs.tastes.size();
  const float sharpness = model_.sharpness(user_.beliefs);
  Scratch<float, 512> gains(n), doubts(n);
  std::ranges::fill(gains, 0);
  std::ranges::fill(doubts, kLeastVariance);
  bool replaced = false;

  for (size_t taste = 0; taste < n_tastes; ++taste) {
    const Motion::Shift& shift = motion.shifts[taste];
    replaced |= shift.replaced;
    if (shift.length == 0) {
      for (size_t i = 0; i < n && shift.bias != 0; ++i) gains[i] += pool_.marks[i].taste == taste ? shift.bias : 0;
      continue;
    }
    const CoarseQuery change(motion.change(taste, width), width, shift.length);
    const float slope = sharpness * change.slope(), offset = sharpness * change.offset() + shift.bias;
    const float variance = sharpness * sharpness * change.variance() + kLeastVariance;
    Scratch<int32_t, 512> sums(n);
    if (n_tastes == 1) {
      codes_.sign_sums(change, pool_.slots, sums.data());
      for (size_t i = 0; i < n; ++i) gains[i] = slope * static_cast<float>(sums[i]) + offset;
      std::ranges::fill(doubts, variance);
      continue;
    }
    Scratch<uint32_t, 512> members(n), slots(n);
    size_t count = 0;
    for (uint32_t i = 0; i < n; ++i) {
      members[count] = i;
      slots[count] = pool_.slots[i];
      count += pool_.marks[i].taste == taste;
    }
    codes_.sign_sums(change, slots.first(count), sums.data());
    for (size_t i = 0; i < count; ++i) {
      gains[members[i]] = slope * static_cast<float>(sums[i]) + offset;
      doubts[members[i]] = variance;
    }
  }
  // The part of an item's odds that its record fixes follows neither the taste nor the level.
  float* __restrict scores = pool_.scores.data(), * __restrict variances = pool_.variances.data();
  const auto* marks = reinterpret_cast<const uint8_t*>(pool_.marks.data());
  const float level = motion.level;
  for (size_t i = 0; i < n; ++i) {
    const float held = static_cast<float>(marks[i] >> 4) / 16 * (gains[i] + level);
    scores[i] += gains[i] - held;
    variances[i] += doubts[i] + held * held / 16;
  }
  floor_known_ = false;
  if (replaced) return pool_.clear();  // the next slate starts afresh

  reconsider(feedback.slate);
  if (feedback.clicked != Feedback::kNoClick) {  // the taste moved toward this item, so its neighbours gained most
    const Slot clicked = feedback.slate[feedback.clicked];
    const size_t taste = n_tastes == 1 ? 0 : model_.match(user_.beliefs, clicked).taste;
    offer(taste, CoarseQuery(model_.query(user_.beliefs, taste), width, 1), graph_.links(clicked));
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
  for (const uint32_t index : indices) {
    codes_.fetch(pool_.slots[index]);
    user_.beliefs.memory.fetch(pool_.slots[index]);
  }
  for (const uint32_t index : indices) {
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
  const float reach = model_.settings().reach * std::sqrt(std::sqrt(model_.settings().effort));
  for (size_t count = 1; count;) {
    for (size_t i = 0; i < boosted.size(); ++i) boosted[i] = pool_.scores[i] + bonus[i];
    kernels().largest(values, n, k, indices);
    const float bar = std::max(values[indices[k - 1]], -1e9f);
    count = kernels().contenders(values, pool_.variances.data(), n, reach, bar - 1e-3f, doubtful.data());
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
