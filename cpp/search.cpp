#include "search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "scratch.h"

namespace pyrec {
namespace {

constexpr size_t kExpandedTogether = 8, kOfferedTogether = (kExpandedTogether + 1) * Graph::kDegree;
constexpr size_t kMaxPool = kMaxRanked - kOfferedTogether;  // a pool and a batch of offers are ranked together
// One in so many of a pool's places may be dropped at once, and may be empty while it counts as full.
constexpr size_t kDroppedShare = 8, kEmptyShare = 6;
static_assert(kDroppedShare > kEmptyShare);
constexpr size_t kEntryPoints = 512, kHistoryRepeated = 64, kMemoriesPerStep = 8;
constexpr float kLeastVariance = 1e-4f;

// At effort 1: the pool's size, the doubtful candidates that a slate scores exactly, and the deviations within which
// an estimate is doubtful.
constexpr float kPool = 112, kSettled = 64, kReach = 2.2f;
constexpr float kVarianceLeft = 0.7f;  // of a sign estimate, once it is known to have passed
constexpr float kRecordError = 0.1f;   // in following an item with a record, as a share of the change
constexpr size_t kStarvedShare = 32;   // a taste with less than one in so many candidates goes back to its anchor
constexpr size_t kExpansionPeriod = 32;
constexpr float kCloseSpreads = 2.5f;

}  // namespace

Search::Search(const ClickModel& model, const Graph& graph, const User& user, Pool& pool, size_t capacity)
    : model_(model),
      codes_(model.codes()),
      graph_(graph),
      user_(user),
      pool_(pool),
      capacity_(std::min(capacity, kMaxPool)) {
  while (pool_.size() > capacity_) pool_.erase(pool_.worst());
  pool_.reserve(std::min(capacity_, codes_.size()));
}

// Each showing lowers an item's score a little, so the items that a user has seen gather just below their slate and
// need room of their own.
size_t Search::usual_capacity(const Settings& settings, const User& user) {
  const size_t fresh = std::max<size_t>(static_cast<size_t>(kPool * settings.effort) / 16 * 16, 32);
  const size_t seen = user.beliefs.memory.size() / 48 * 48;
  return std::min(fresh + std::min(seen, 4 * fresh), kMaxPool);
}

// A pool that lacks only a few candidates, as after a click, still keeps out what is worse than all of them.
bool Search::has_room() const {
  return pool_.size() + capacity_ / kEmptyShare < capacity_ || codes_.size() <= capacity_;
}

// The candidates must not be in the pool already. If there are too many, the worst of all are dropped.
void Search::admit(std::span<const Candidate> candidates) {
  const size_t n = pool_.size(), total = n + candidates.size();
  Scratch<float, 512> scores(total);
  Scratch<uint32_t, 512> places(total + kSpare);
  std::ranges::transform(candidates, std::ranges::copy(pool_.scores, scores.begin()).out, &Candidate::score);
  size_t n_places = 0;
  if (total > capacity_) {
    // Dropping a few more than needed is quicker, and leaves room for the next ones.
    const size_t excess = total - capacity_;
    for (const uint32_t loser : places.first(
             kernels().trailing(scores.data(), total, excess, excess + capacity_ / kDroppedShare, places.data()))) {
      n_places += loser < n;
      scores[loser] = kBarred;
    }
  }
  uint32_t winners[kOfferedTogether];
  size_t n_winners = 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    winners[n_winners] = i;
    n_winners += scores[n + i] != kBarred;
  }
  if (n_winners > n_places) {
    pool_.resize(n + n_winners - n_places);
    std::iota(&places[n_places], &places[n_winners], static_cast<uint32_t>(n));
  }
  for (size_t i = 0; i < n_winners; ++i) pool_.set(places[i], candidates[winners[i]]);
  for (size_t i = n_places; i > n_winners; --i) pool_.erase(places[i - 1]);
}

// Before a batch of offers: counts the pool as visited, and forgets the rest if there is too much of it.
void Search::visit_pool() {
  if (looks_ < next_reset_) return;
  visited_.reset(capacity_, user_.beliefs.step + looks_);
  next_reset_ = looks_ + visited_.room();
  const Slot* slots = pool_.slots.data();
  const Mark* marks = pool_.marks.data();
  for (size_t i = 0, n = pool_.size(); i < n; ++i) visited_.add(slots[i], marks[i].taste);
}

// Writes the slots that this taste has not looked at yet, and starts fetching their signs. Returns how many.
size_t Search::unvisited(size_t taste, std::span<const Slot> slots, Slot* kept) {
  size_t n = 0;
  for (const Slot slot : slots) {
    codes_.fetch_head(slot);  // those in the pool are needed too, by the update
    kept[n] = slot;
    n += visited_.add(slot, taste);
  }
  looks_ += n;
  return n;
}

// Estimates the items from their signs and admits those that may belong in the pool. Returns the best new score.
float Search::offer(size_t taste, const CoarseQuery& query, std::span<const Slot> slots) {
  const Beliefs& beliefs = user_.beliefs;
  const float sharpness = model_.sharpness(beliefs), slope = sharpness * query.slope();
  const float error = sharpness * std::sqrt(query.variance());
  const float least = has_room() ? kBarred : pool_.scores[pool_.worst()];
  // Narrow vectors are cheap to score, and their signs say too little.
  const bool exact = codes_.width() == kBlock;
  const float offset = sharpness * query.offset() + beliefs.tastes[taste].bias + (exact ? error : 0);
  int32_t sums[kOfferedTogether];
  codes_.sign_sums(query, slots, sums);
  Candidate candidates[kOfferedTogether];
  size_t passed = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const float utility = slope * static_cast<float>(sums[i]) + offset + codes_.appeal(slots[i]);
    candidates[passed] = fresh(slots[i], {utility, static_cast<uint8_t>(taste)}, kVarianceLeft * error * error);
    passed += utility > least;
  }

  if (exact) score_exactly({candidates, passed});

  // Few of them have a record or are in the pool for another taste, and only those need a closer look.
  uint32_t special[kOfferedTogether];
  size_t n_special = 0;
  const uint32_t others = ((1u << beliefs.tastes.size()) - 1) & ~(1u << taste);
  for (uint32_t i = 0; i < passed; ++i) {
    const Slot slot = candidates[i].slot;
    special[n_special] = i;
    n_special += exact | user_.may_know(slot) | ((visited_.tastes(slot) & others) != 0);
  }
  for (const uint32_t i : std::span(special, n_special)) beliefs.memory.fetch(candidates[i].slot);
  for (const uint32_t i : std::span(special, n_special) | std::views::reverse) {
    Candidate& candidate = candidates[i];
    model_.add_record(user_, candidate);
    if (candidate.score > least) {
      const size_t index = pool_.find(candidate.slot);
      if (index == pool_.size()) continue;
      // It may suit this taste better.
      if (pool_.marks[index].taste != taste && candidate.score > pool_.scores[index]) pool_.set(index, candidate);
    }
    candidate = candidates[--passed];
  }
  float best = kBarred;
  for (const Candidate& candidate : std::span(candidates, passed)) best = std::max(best, candidate.score);
  admit({candidates, passed});
  return best;
}

// Without the user's records.
void Search::score_exactly(std::span<Candidate> candidates) const {
  Slot slots[kOfferedTogether];
  Match matches[kOfferedTogether];
  std::ranges::transform(candidates, slots, &Candidate::slot);
  model_.match(user_.beliefs, {slots, candidates.size()}, matches);
  for (size_t i = 0; i < candidates.size(); ++i) candidates[i] = fresh(slots[i], matches[i], 0);
}

CoarseQuery Search::coarse(size_t taste) const { return {model_.query(user_.beliefs, taste), codes_.width(), 1}; }

void Search::offer_to_all_tastes(std::span<const Slot> slots) {
  for (size_t taste = 0; taste < user_.beliefs.tastes.size(); ++taste) {
    const CoarseQuery query = coarse(taste);
    for (size_t at = 0; at < slots.size(); at += kOfferedTogether) {
      visit_pool();
      Slot batch[kOfferedTogether];
      offer(taste, query,
            {batch, unvisited(taste, slots.subspan(at, std::min(kOfferedTogether, slots.size() - at)), batch)});
    }
  }
}

void Search::reconsider(std::span<const Slot> slots) {
  if (user_.beliefs.tastes.empty()) return;
  next_reset_ = 0;  // what enters the pool here must count as visited, or an offer could add it again
  Scratch<Candidate> candidates(slots.size());
  model_.score(user_, slots, candidates.data());
  for (Candidate& candidate : candidates) {
    candidate.variance = kLeastVariance;  // the habits may change before the next slate
    if (const size_t index = pool_.find(candidate.slot); index < pool_.size()) {
      candidate.mark.expanded = pool_.marks[index].expanded;
      candidate.score == kBarred ? pool_.erase(index) : pool_.set(index, candidate);
    } else if (candidate.score == kBarred) {
      continue;
    } else if (has_room()) {
      pool_.push(candidate);
    } else if (const size_t worst = pool_.worst(); candidate.score > pool_.scores[worst]) {
      pool_.size() < capacity_ ? pool_.push(candidate) : pool_.set(worst, candidate);
    }
  }
}

// Follows the links of these candidates, and of the anchors that are due. Returns the best new score.
float Search::expand(std::span<const uint32_t> indices) {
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
  visit_pool();
  float best = kBarred;
  for (; wanted; wanted &= wanted - 1) {
    const auto taste = static_cast<size_t>(std::countr_zero(wanted));
    const CoarseQuery query = coarse(taste);  // while the links arrive
    Slot neighbours[kOfferedTogether];
    size_t count = 0;
    for (size_t i = 0; i < n; ++i)
      if (tastes[i] == taste) count += unvisited(taste, graph_.links(nodes[i]), neighbours + count);
    best = std::max(best, offer(taste, query, {neighbours, count}));
  }
  return best;
}

void Search::explore(size_t k, size_t beyond, size_t budget) {
  Scratch<uint32_t, 256> leaders(std::min(k + beyond, capacity_));
  while (budget) {
    const size_t n = std::min(leaders.size(), pool_.size());
    kernels().largest(pool_.scores.data(), pool_.size(), n, leaders.data());
    const float bar = k <= n ? pool_.scores[leaders[k - 1]] : kBarred;
    size_t waiting = 0;
    for (size_t i = 0; i < n; ++i) {
      leaders[waiting] = leaders[i];
      waiting += !pool_.marks[leaders[i]].expanded;
    }
    if (waiting == 0 && !pool_.due) return;
    const size_t count = std::min({waiting, budget, kExpandedTogether});
    const float best_new = expand(leaders.first(count));
    budget -= count;
    if (count == waiting && best_new <= bar) return;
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
  explore(depth, 0, 8 * depth);
  if (!clicked.empty() && (has_room() || !is_close(pool_.worst()))) {
    offer_to_all_tastes(entry_points(codes_.size(), kEntryPoints));
    explore(depth, 0, 8 * depth);
  }
  if (has_room()) offer_to_all_tastes(entry_points(codes_.size(), codes_.size()));  // most slots are free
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
  Scratch<uint32_t, 512> members(n + kSpare), slots(n);
  std::ranges::fill(gains, 0);
  std::ranges::fill(doubts, kLeastVariance);
  for (size_t taste = 0; taste < n_tastes; ++taste) {
    const Motion::Shift& shift = motion.shifts[taste];
    const bool has_turn = (user_.beliefs.step + taste) % 2 == 0;
    if (shift.length == 0 && shift.bias == 0 && !has_turn) continue;
    size_t count = n;
    if (n_tastes > 1) {
      count = kernels().matching(pool_.mark_bytes(), n, 7, static_cast<uint8_t>(taste), members.data());
      if (count * kStarvedShare < n && has_turn) pool_.due |= static_cast<uint8_t>(1 << taste);
    }
    float slope = 0, offset = shift.bias, variance = kLeastVariance;
    if (shift.length == 0) {
      std::fill_n(sums.begin(), count, 0);
    } else {
      for (size_t i = 0; n_tastes > 1 && i < count; ++i) slots[i] = pool_.slots[members[i]];
      const std::span<const Slot> moved(n_tastes > 1 ? slots.data() : pool_.slots.data(), count);
      for (const Slot slot : moved) codes_.fetch_head(slot);
      const CoarseQuery change(motion.change(taste, width), width, shift.length);
      codes_.sign_sums(change, moved, sums.data());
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
  const auto* marks = pool_.mark_bytes();
  const float level = motion.level;
  for (size_t i = 0; i < n; ++i) {
    const float record = static_cast<float>(Mark::record_of(marks[i])), change = gains[i] + level;
    scores[i] += gains[i] - record / 16 * change;
    variances[i] += doubts[i] + (record > 0 ? kRecordError * kRecordError * (change * change + 0.25f) : 0);
  }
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
      if (const Slot slot = user_.recent_clicks[then]; slot != kNoSlot) due[n++] = slot;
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
      due[n++] = trace.slot;
  }
  reconsider({due, n});
}

void Search::settle(std::span<const uint32_t> indices) {
  Scratch<Slot, 128> slots(indices.size());
  Scratch<Candidate, 128> candidates(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = pool_.slots[indices[i]];
  model_.score(user_, slots, candidates.data());
  for (size_t i = 0; i < indices.size(); ++i) {
    candidates[i].mark.expanded = pool_.marks[indices[i]].expanded;
    pool_.set(indices[i], candidates[i]);
  }
}

size_t Search::best(size_t k, const float* bonus, uint32_t* indices) {
  const size_t n = pool_.size();
  k = std::min(k, n);
  if (k == 0) return 0;
  Scratch<float, 512> boosted(bonus ? n : 0);
  Scratch<uint32_t, 512> doubtful(n + kSpare);
  Scratch<uint32_t> ranked(std::min(k + 2, n));  // the ranking is coarse, so the runners-up may be better
  const float* values = bonus ? boosted.data() : pool_.scores.data();
  float reach = kReach * std::sqrt(std::sqrt(model_.settings().effort));
  size_t budget = k + static_cast<size_t>(kSettled * model_.settings().effort);
  for (size_t count = 1; count;) {
    for (size_t i = 0; i < boosted.size(); ++i) boosted[i] = pool_.scores[i] + bonus[i];
    kernels().largest(values, n, ranked.size(), ranked.data());
    const float bar = std::max(values[ranked[k - 1]], -1e9f);
    // Where many candidates all but tie, which of them wins matters little.
    while ((count = kernels().contenders(values, pool_.variances.data(), n, reach, bar - 1e-3f, doubtful.data())) >
               budget &&
           reach > 0)
      reach = reach > 0.5f && budget ? 0.7f * reach : 0;
    budget -= std::min(count, budget);
    settle(doubtful.first(count));
  }
  const auto better = [&](uint32_t a, uint32_t b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  };
  if (!std::ranges::is_sorted(ranked, better)) std::ranges::sort(ranked, better);
  std::ranges::copy(ranked.first(k), indices);
  while (k && values[indices[k - 1]] == kBarred) --k;
  return k;
}

bool Search::trusts(float score) const {
  return pool_.size() >= codes_.size() ||
         2 * static_cast<size_t>(std::ranges::count_if(pool_.scores, [score](float other) { return other > score; })) <
             pool_.size();
}

}  // namespace pyrec
