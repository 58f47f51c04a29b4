#include "model/scorer.h"

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kFamiliarity = 0.3f;   // for each click, made or expected: how fast optimism about an item wears off
constexpr float kVarianceLeft = 0.7f;  // the share of a sign estimate's, once it is known to have passed
// In following an item with a record: the error as a share of the change, and a least change in squared logits.
constexpr float kRecordError = 0.1f, kLeastChange = 0.25f;
constexpr float kCloseSpreads = 2.5f, kCloseCosine = 0.5f;  // past either, an item is rarely near a taste by chance

constexpr float kLikelySpreads = 5, kHighestSpreads = 7;

// Logits of a repeat's factor: below these it cannot reach a slate, and a smaller step is not worth a new score.
constexpr float kHopelessRepeat = -8, kHopelessFavourite = -4, kNotableStep = 0.2f;
constexpr size_t kHistoryRepeated = 64;  // the latest items, which bounds the cost of a step

Candidate unmet(Slot slot, Match match, float variance) { return {slot, match.utility, variance, Mark(match.taste)}; }

}  // namespace

void Scorer::match(std::span<const Slot> slots, Match* matches) const {
  in_chunks(slots, [&](size_t at, std::span<const Slot> some) {
    tastes_.match(some, matches + at);
    for (size_t i = 0; i < some.size(); ++i) matches[at + i].utility += item_terms(some[i]);
  });
}

bool Scorer::is_barred(Slot slot, const ItemRecord* record) const {
  const User& user = context_.user;
  if (user.bars.blocks_item(slot) || user.bars.blocks_copy_of(model_.catalogue, slot)) return true;
  if ((record && record->ever_clicked) || std::ranges::binary_search(user.old_clicks, slot))
    return model_.repeat == Repeat::kNever;
  return user.bars.has_read_copy_of(model_.catalogue, slot);
}

void Scorer::add_record(Candidate& candidate) const {
  const ItemRecord* record = profile().memory.find(candidate.slot);
  if (is_barred(candidate.slot, record)) {
    candidate.score = kBarred;
  } else if (record) {
    const Encounter met = encounter(*record, candidate.score);
    candidate.score += model_.terms.sum(context_, met);
    // Optimism about the untried is a penalty on the rest, so that most items' scores need no change.
    const float trust = context_.settings.item_trust, clicks = static_cast<float>(record->clicks);
    candidate.score -= optimism_ * (1 - trust / (trust + kFamiliarity * (clicks + met.expected)));
    const auto share = static_cast<int>(Mark::kWhole * met.expected / (trust + met.expected) + 0.5f);
    candidate.mark.set_familiarity(std::clamp(share, 1, Mark::kWhole - 1));
  }
}

void Scorer::score(std::span<const Slot> slots, Candidate* candidates) const {
  in_chunks(slots, [&](size_t at, std::span<const Slot> some) {
    uint32_t known[Tastes::kChunk];
    size_t n_known = 0;
    for (uint32_t i = 0; i < some.size(); ++i) {
      known[n_known] = i;
      n_known += may_have_record(some[i]);
    }
    for (const uint32_t i : std::span(known, n_known)) fetch_record(some[i]);
    Match matches[Tastes::kChunk];
    match(some, matches);
    for (size_t i = 0; i < some.size(); ++i) candidates[at + i] = unmet(some[i], matches[i], 0);
    for (const uint32_t i : std::span(known, n_known)) add_record(candidates[at + i]);
  });
}

float Scorer::taste_at(float spreads) const {
  float bias = n_tastes() ? kBarred : 0;
  for (size_t taste = 0; taste < n_tastes(); ++taste) bias = std::max(bias, tastes_.bias(taste));
  return n_tastes() ? bias + tastes_.sharpness() * std::min(spreads * model_.catalogue.space().spread, 1.0f) : 0;
}

float Scorer::likely_taste() const { return taste_at(kLikelySpreads); }
float Scorer::highest_taste() const { return taste_at(kHighestSpreads); }

Scorer::Estimator::Estimator(const Scorer& scorer, size_t taste)
    : scorer_(scorer),
      taste_(taste),
      estimate_(scorer.tastes_.estimate(taste)),
      error_(scorer.tastes_.sharpness() * std::sqrt(estimate_.query.variance())) {
  if (is_exact()) estimate_.offset += error_;  // the estimate only picks what to score
}

float Scorer::Estimator::variance() const { return kVarianceLeft * error_ * error_; }

size_t Scorer::Estimator::operator()(std::span<const Slot> slots, float least, Candidate* __restrict candidates) const {
  int32_t sums[kMostEstimated];
  scorer_.codes().sign_sums(estimate_.query, slots, sums);
  const float variance = this->variance();
  size_t passed = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const float utility = estimate_(sums[i]) + scorer_.item_terms(slots[i]);
    candidates[passed] = unmet(slots[i], {utility, static_cast<uint8_t>(taste_)}, variance);
    passed += utility > least;
  }
  if (!is_exact()) return passed;
  Slot kept[kMostEstimated];
  Match matches[kMostEstimated];
  std::ranges::transform(candidates, candidates + passed, kept, &Candidate::slot);
  scorer_.match({kept, passed}, matches);
  for (size_t i = 0; i < passed; ++i) candidates[i] = unmet(kept[i], matches[i], 0);
  return passed;
}

float Scorer::estimate_gains(const TasteChange& change, size_t taste, std::span<const Slot> slots,
                             float* __restrict gains) const {
  if (change.shifts[taste].length == 0) {
    std::fill_n(gains, slots.size(), tastes_.weight() * change.shifts[taste].bias);
    return kLeastVariance;
  }
  for (const Slot slot : slots) codes().fetch_head(slot);
  const SignEstimate estimate = tastes_.estimate(taste, change);
  Scratch<int32_t, 512> sums(slots.size());
  codes().sign_sums(estimate.query, slots, sums.data());
  for (size_t i = 0; i < slots.size(); ++i) gains[i] = estimate(sums[i]);
  return kLeastVariance + tastes_.sharpness() * tastes_.sharpness() * estimate.query.variance();
}

// The part of an item's odds that its record fixes follows neither the taste nor the level.
void Scorer::apply_gains(const TasteChange& change, std::span<const float> gains, const float* doubts,
                         const Mark* marks, float* __restrict scores, float* __restrict variances) const {
  const float level = change.level, unweight = 1 / tastes_.weight();
  for (size_t i = 0; i < gains.size(); ++i) {
    const float fixed = static_cast<float>(marks[i].familiarity()), step = gains[i] * unweight + level;
    scores[i] += gains[i] - fixed / Mark::kWhole * step;
    variances[i] += doubts[i] + (fixed > 0 ? kRecordError * kRecordError * (step * step + kLeastChange) : 0);
  }
}

bool Scorer::is_close(size_t taste, Slot slot) const {
  return tastes_.cosine(taste, slot) > std::min(kCloseSpreads * model_.catalogue.space().spread, kCloseCosine);
}

std::vector<Slot> Scorer::clicked_items() const {
  std::vector<Slot> clicked;
  for (const ItemRecord& record : profile().memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked) clicked.push_back(record.slot);
  return clicked;
}

Scorer::DueRepeats Scorer::due_repeats() const {
  using namespace situation;
  const ExposureEffects& effects = model_.effects;
  const User& user = context_.user;
  const auto changes = [&](size_t now) {
    return std::max(effects.log_factor(now), effects.log_factor(now - 1)) > kHopelessRepeat &&
           std::fabs(effects.log_factor(now) - effects.log_factor(now - 1)) > kNotableStep;
  };
  const uint32_t steps = profile().step - profile().session_start;
  DueRepeats due;
  for (size_t i = 1; i < kLags.size() && kLags[i] <= steps; ++i) {
    const size_t then = (steps - kLags[i] - 1) % kRecentSteps;
    if (kLags[i] < steps && then < user.recent_clicks.size() && changes(kClickedThisSession + i))
      if (const Slot slot = user.recent_clicks[then]; slot != kNoSlot) due.slots[due.n++] = slot;
    if (kLags[i] == steps && changes(kInHistory + i))
      due.of_history = std::span(user.history).last(std::min(user.history.size(), kHistoryRepeated));
  }
  due.n_timely = due.n;
  const auto cells = profile().memory.cells();
  for (size_t i = 0, cell = cells.empty() ? 0 : step() * DueRepeats::kOldFavourites % cells.size();
       i < DueRepeats::kOldFavourites && cell < cells.size(); ++i, ++cell) {
    const ItemRecord& record = cells[cell];
    if (record.slot != kNoSlot && record.ever_clicked &&
        effects.log_factor(Fatigue::situation_of(record, profile())) > kHopelessFavourite)
      due.slots[due.n++] = record.slot;
  }
  return due;
}

}  // namespace pyrec
