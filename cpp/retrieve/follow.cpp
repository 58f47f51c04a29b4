#include "retrieve/follow.h"

namespace pyrec {
namespace {

// Estimates what the update added to the scores of some items of one taste. Returns the variance of the estimates.
float estimate_gains(const LastingScore& lasting, const TasteChange& change, size_t taste, std::span<const Slot> slots,
                     float* __restrict gains) {
  const TasteChange::Shift& shift = change.shifts[taste];
  const float bias = lasting.taste_weight() * shift.bias;
  if (shift.length == 0) return std::fill_n(gains, slots.size(), bias), Search::kLeastVariance;
  const Codes& codes = lasting.codes();
  for (const Slot slot : slots) codes.fetch_head(slot);
  const CoarseQuery move(change.difference(taste, codes.width()), codes.width(), shift.length);
  Scratch<int32_t, 512> sums(slots.size());
  codes.sign_sums(move, slots, sums.data());
  const float slope = lasting.slope() * move.slope(), offset = lasting.slope() * move.offset() + bias;
  for (size_t i = 0; i < slots.size(); ++i) gains[i] = slope * static_cast<float>(sums[i]) + offset;
  return Search::kLeastVariance + lasting.slope() * lasting.slope() * move.variance();
}

void estimate_all_gains(const Pool& pool, const LastingScore& lasting, const TasteChange& change,
                        std::span<float> gains, std::span<float> variances) {
  const size_t n = pool.size();
  if (lasting.n_queries() == 1)
    return void(std::ranges::fill(variances, estimate_gains(lasting, change, 0, pool.slots, gains.data())));
  Scratch<uint32_t, 512> members(n + kSpare), slots(n);
  Scratch<float, 512> own_gains(n);
  std::ranges::fill(gains, 0);
  std::ranges::fill(variances, Search::kLeastVariance);
  for (uint8_t taste = 0; taste < lasting.n_queries(); ++taste) {
    if (!change.moved(taste)) continue;
    const size_t count = kernels().matching(pool.mark_bytes(), n, Mark::kQueryBits, taste, members.data());
    for (size_t i = 0; i < count; ++i) slots[i] = pool.slots[members[i]];
    const float variance = estimate_gains(lasting, change, taste, slots.first(count), own_gains.data());
    for (size_t i = 0; i < count; ++i) {
      gains[members[i]] = own_gains[i];
      variances[members[i]] = variance;
    }
  }
}

}  // namespace

void follow_update(Search& search, const LastingScore& lasting, const TasteChange& change, const Feedback& feedback) {
  Pool& pool = search.pool;
  for (size_t i = change.has_new_taste() ? pool.size() : 0; i--;)
    if (change.shifts[pool.marks[i].query()].replaced) pool.erase(i);

  const size_t n = pool.size();
  Scratch<float, 512> gains(n), added(n);
  estimate_all_gains(pool, lasting, change, gains, added);
  // The part of an item's odds that its record fixes follows neither the taste nor the level, and only roughly so.
  constexpr float kRecordVariance = 0.01f;  // a share of the squared change
  const float level = change.level, unweight = 1 / lasting.taste_weight();
  float* __restrict scores = pool.scores.data(), * __restrict variances = pool.variances.data();
  const Mark* marks = pool.marks.data();
  for (size_t i = 0; i < n; ++i) {
    const float fixed = static_cast<float>(marks[i].familiarity()), step = gains[i] * unweight + level;
    scores[i] += gains[i] - fixed / Mark::kWhole * step;
    variances[i] += added[i] + (fixed > 0 ? kRecordVariance * (step * step + 0.25f) : 0);
  }

  for (size_t taste = 0; taste < lasting.n_queries(); ++taste) {
    const TasteChange::Shift& shift = change.shifts[taste];
    Swept& swept = pool.swept[taste];
    swept.moved = std::min(swept.moved + shift.length, Swept::kFarthest);
    if (shift.replaced) swept = {};
  }

  search.rescore(feedback.slate);
  // The taste moved toward the clicked item, so its neighbours gained most.
  if (feedback.any_click())
    pool.clicked = feedback.last_click(), pool.clicked_query = static_cast<uint8_t>(change.clicked_taste);
}

void rescore_repeats(Search& search, const LastingScore& lasting) {
  using namespace situation;
  // Logits of a repeat's factor: below these it cannot reach a slate, and a smaller step is not worth a new score.
  constexpr float kHopelessRepeat = -8, kHopelessFavourite = -4, kNotableStep = 0.2f;
  constexpr size_t kHistoryRepeated = 64;  // the latest items, which bounds the cost of a step
  constexpr size_t kOldFavourites = 8;     // cells of the memory that get their turn at each step
  const ExposureEffects& effects = lasting.context().effects;
  const User& user = lasting.context().user;
  const auto changes = [&](size_t now) {
    return std::max(effects.log_factor(now), effects.log_factor(now - 1)) > kHopelessRepeat &&
           std::fabs(effects.log_factor(now) - effects.log_factor(now - 1)) > kNotableStep;
  };
  const uint32_t steps = user.profile.step - user.profile.session_start;
  Slot due[kLags.size() + kOldFavourites];
  size_t n = 0;
  for (size_t i = 1; i < kLags.size() && kLags[i] <= steps; ++i) {
    const size_t then = (steps - kLags[i] - 1) % kRecentSteps;
    if (kLags[i] < steps && then < user.recent_clicks.size() && changes(kClickedThisSession + i))
      if (const Slot slot = user.recent_clicks[then]; slot != kNoSlot) due[n++] = slot;
    if (kLags[i] == steps && changes(kInHistory + i))
      search.rescore(std::span(user.history).last(std::min(user.history.size(), kHistoryRepeated)));
  }

  const auto cells = user.profile.memory.cells();
  for (const ItemRecord& record :
       chunk_of(cells, user.profile.step * kOldFavourites % std::max<size_t>(cells.size(), 1), kOldFavourites))
    if (record.slot != kNoSlot && record.ever_clicked &&
        effects.log_factor(Fatigue::situation_of(record, user.profile)) > kHopelessFavourite &&
        search.pool.find(record.slot) == search.pool.size())
      due[n++] = record.slot;
  search.rescore({due, n});
}

}  // namespace pyrec
