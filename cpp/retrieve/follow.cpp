#include "retrieve/follow.h"

#include "base/slot_set.h"

namespace pyrec {
namespace {

constexpr float kReplaced = 0.9f;         // the length of a move that leaves a taste's candidates of no use
constexpr float kRecordVariance = 0.01f;  // of following an item with a record, as a share of the squared change

// Estimates what the move of a taste adds to some items' scores. Returns the variance of the estimates.
float estimate_gains(const LastingScore& lasting, const int16_t* difference, float length, float bias,
                     std::span<const Slot> slots, float* __restrict gains) {
  if (length == 0) return std::fill_n(gains, slots.size(), bias), 0;
  const Codes& codes = lasting.codes();
  const CoarseQuery move(difference, codes.width(), length);
  Scratch<int32_t, 512> sums(slots.size());
  codes.sign_sums(move, slots, sums.data());
  const float slope = lasting.slope() * move.slope(), offset = lasting.slope() * move.offset() + bias;
  for (size_t i = 0; i < slots.size(); ++i) gains[i] = slope * static_cast<float>(sums[i]) + offset;
  return lasting.slope() * lasting.slope() * move.variance();
}

// Clicked items drop out of the pool. This lists them again when a repeat may have come to pay.
void note_due_repeats(Pool& pool, const Moment& moment) {
  using namespace situation;
  // Logits of a repeat's factor: below these it cannot reach a slate, and a smaller step is not worth a new score.
  constexpr float kHopelessRepeat = -8, kHopelessFavourite = -4, kNotableStep = 0.2f;
  constexpr size_t kHistoryRepeated = 64;  // the latest items, which bounds the cost of a step
  constexpr size_t kOldFavourites = 8;     // cells of the memory that get their turn at each step
  const Fatigue::Logits& logits = moment.estimates->fatigue;
  const User& user = moment.user;
  const auto changes = [&](size_t now) {
    return std::max(logits[now], logits[now - 1]) > kHopelessRepeat &&
           std::fabs(logits[now] - logits[now - 1]) > kNotableStep;
  };
  const uint32_t steps = user.profile.step - user.profile.session_start;
  for (size_t i = 1; i < kLags.size() && kLags[i] <= steps; ++i) {
    const size_t then = (steps - kLags[i] - 1) % kRecentSteps;
    if (kLags[i] < steps && then < user.recent_clicks.size() && changes(kClickedThisSession + i))
      if (const Slot slot = user.recent_clicks[then]; slot != kNoSlot) pool.changed.push_back(slot);
    if (kLags[i] == steps && changes(kInHistory + i))
      std::ranges::copy(std::span(user.history).last(std::min(user.history.size(), kHistoryRepeated)),
                        std::back_inserter(pool.changed));
  }

  const auto cells = user.profile.memory.cells();
  for (const ItemRecord& record :
       chunk_of(cells, user.profile.step * kOldFavourites % std::max<size_t>(cells.size(), 1), kOldFavourites))
    if (record.slot != kNoSlot && record.ever_clicked && pool.find(record.slot) == pool.size() &&
        logits[of(record, user.profile.step, user.profile.session_start)] > kHopelessFavourite)
      pool.changed.push_back(record.slot);
}

}  // namespace

void note_update(Pool& pool, const Moment& moment, const Feedback& feedback) {
  pool.changed.insert(pool.changed.end(), feedback.slate.begin(), feedback.slate.end());
  if (moment.model.repeat == Repeat::kLearn) note_due_repeats(pool, moment);
  if (feedback.any_click()) pool.clicked = feedback.last_click();
  pool.idle += pool.idle < UINT8_MAX;
}

void follow_user(Search& search, const LastingScore& lasting) {
  Pool& pool = search.pool;
  Pool::Scoring& then = pool.scoring;
  if (lasting.optimism.about_user != then.optimism && lasting.moment.user.profile.step) pool.resize(0);
  // All that the search is sure to read is asked for at once, so that the misses overlap.
  lasting.codes().fetch_heads(pool.slots);
  lasting.codes().fetch(chunk_of(std::span<const Slot>(pool.changed), 0, 16));
  if (pool.clicked != kNoSlot) search.space.graph.fetch(pool.clicked);
  const size_t n = pool.size(), width = lasting.codes().width(), n_known = pool.queries.size() / width;
  pool.queries.resize(lasting.n_queries() * width);
  Scratch<float, 512> gains(n), added(n);
  uint32_t replaced = 0;
  for (uint8_t taste = 0; taste < lasting.n_queries(); ++taste) {
    alignas(64) int16_t difference[kMaxDimension];
    const float ratio = std::min(then.slope / lasting.slope(), 4.0f);
    const float length =
        kernels().catch_up(lasting.query(taste), &pool.queries[taste * width], ratio, width, difference);
    const float bias = lasting.bias(taste) - std::exchange(then.biases[taste], lasting.bias(taste));
    pool.swept[taste].moved = std::min(pool.swept[taste].moved + length, Swept::kFarthest);
    if (taste >= n_known || length > kReplaced) {
      replaced |= 1u << taste;
      pool.swept[taste] = {};
    } else if (lasting.n_queries() == 1) {
      std::ranges::fill(added, estimate_gains(lasting, difference, length, bias, pool.slots, gains.data()));
    } else {
      Scratch<uint32_t, 512> members(n + kSpare), slots(n);
      Scratch<float, 512> own_gains(n);
      const size_t count = kernels().matching(pool.mark_bytes(), n, Mark::kQueryBits, taste, members.data());
      for (size_t i = 0; i < count; ++i) slots[i] = pool.slots[members[i]];
      const float variance = estimate_gains(lasting, difference, length, bias, slots.first(count), own_gains.data());
      for (size_t i = 0; i < count; ++i) gains[members[i]] = own_gains[i], added[members[i]] = variance;
    }
  }

  // Others' clicks have changed the items' appeals, and the items have aged. A removed one is erased below.
  const Prior prior = lasting.prior;
  for (size_t i = 0; i < n; ++i) {
    const float now = std::max(prior(pool.slots[i]), -1e4f);
    gains[i] += now - std::exchange(pool.priors[i], now);
  }
  // The part of an item's odds that its record fixes follows neither the taste nor the level, and only roughly so.
  const float level = lasting.level() - then.level;
  float* __restrict scores = pool.scores.data(), * __restrict variances = pool.variances.data();
  const Mark* marks = pool.marks.data();
  for (size_t i = replaced ? n : 0; i--;)
    if (replaced >> marks[i].query() & 1) gains[i] = kBarred, added[i] = 0;
  for (size_t i = 0; i < n; ++i) {
    const float fixed = static_cast<float>(marks[i].familiarity()), step = gains[i] + level;
    scores[i] += gains[i] - fixed / Mark::kWhole * step;
    variances[i] += added[i] + Search::kLeastVariance + (fixed > 0 ? kRecordVariance * (step * step + 0.25f) : 0);
  }
  for (size_t i = replaced ? n : 0; i--;)
    if (replaced >> marks[i].query() & 1) pool.erase(i);
  then = {lasting.slope(), lasting.level(), lasting.optimism.about_user, then.biases};

  if (pool.size()) search.rescore(pool.changed);
  pool.changed.clear();
  pool.idle = 0;
}

}  // namespace pyrec
