#include "policy/lottery.h"

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kTemperature = 0.75f;  // logits, at exploration 1
constexpr float kHalfEven = 2;         // the exploration at which half of the chance is spread evenly
constexpr float kLeastTemperature = 1e-6f, kLeastExponent = -30;

}  // namespace

Lottery::Lottery(const Codes& codes, const Settings& settings, float penalty, Quota quota, uint64_t seed)
    : codes_(codes),
      penalty_(penalty),
      coldness_(1 / std::max(kTemperature * std::sqrt(settings.exploration), kLeastTemperature)),
      even_(settings.exploration / (settings.exploration + kHalfEven)),
      first_quota_(quota),
      quota_(std::move(quota)),
      random_(seed) {}

void Lottery::offer(std::span<const Candidate> options) {
  const size_t first = slots_.size();
  slots_.reserve(first + options.size());
  scores_.reserve(first + options.size());
  for (const Candidate& option : options)
    if (option.score != kBarred && quota_.has_room(option.slot))
      slots_.push_back(option.slot), scores_.push_back(option.score);
  values_.insert(values_.end(), scores_.begin() + static_cast<ptrdiff_t>(first), scores_.end());
  for (const Slot pick : picks_) penalise(pick, first);
}

Lottery::Pick Lottery::draw(std::span<const Slot> trials, double trial_share) {
  const size_t n = slots_.size();
  const float best = std::ranges::max(values_);
  Scratch<float, 128> weights(n);
  for (size_t i = 0; i < n; ++i) weights[i] = std::exp(std::max((values_[i] - best) * coldness_, kLeastExponent));
  size_t trial = n;
  for (const Slot slot : trials)
    if (const auto i = static_cast<size_t>(std::ranges::find(slots_, slot) - slots_.begin()); i < n)
      if (trial == n || values_[i] > values_[trial]) trial = i;
  const double rest = trial < n ? 1 - trial_share : 1, floor = rest * even_ / static_cast<double>(n);
  const double scale = rest * (1 - even_) / std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto chance = [&](size_t i) { return scale * weights[i] + floor + (i == trial ? trial_share : 0); };

  double luck = static_cast<double>(mix(random_++) >> 11) * 0x1p-53;
  size_t index = 0;
  while (index + 1 < n && (luck -= chance(index)) >= 0) ++index;
  const Pick pick{slots_[index], n == 1 ? 1 : std::min(chance(index), 1.0)};
  take(index);
  return pick;
}

Quota Lottery::quota() const {
  Quota quota = first_quota_;
  for (const Slot slot : picks_) quota.place(slot);
  return quota;
}

void Lottery::take(size_t index) {
  const Slot slot = slots_[index];
  picks_.push_back(slot);
  quota_.take(slot);
  drop(index);
  for (size_t i = quota_.may_refuse() ? slots_.size() : 0; i-- > 0;)
    if (!quota_.has_room(slots_[i])) drop(i);
  penalise(slot, 0);
}

void Lottery::drop(size_t index) {
  const auto drop_from = [index](auto& column) { column[index] = column.back(), column.pop_back(); };
  drop_from(slots_), drop_from(scores_), drop_from(values_);
}

void Lottery::penalise(Slot pick, size_t first) {
  if (penalty_ == 0) return;
  Scratch<int16_t, 1024> query(codes_.width());
  codes_.as_query(pick, query.data());
  for (size_t i = first; i < slots_.size(); ++i)
    values_[i] = std::min(values_[i], scores_[i] - penalty_ * codes_.cosine(query.data(), slots_[i]));
}

}  // namespace pyrec
