#include "policy/selection.h"

#include <functional>

namespace pyrec {
namespace {

constexpr float kVariety = 0.25f;  // likeness to a pick costs this share of what likeness to a taste would earn
constexpr float kLeastTasteWeight = 0.5f;
constexpr float kMostVariety = 20;
constexpr size_t kMostCompared = 4000;  // options

}  // namespace

size_t Ranking::pick(const Constraints& constraints, std::span<Slot> slate) {
  std::ranges::make_heap(costs_, std::greater{});
  Quota quota = constraints.quota();
  size_t n = 0;
  for (; n < slate.size() && !costs_.empty(); costs_.pop_back()) {
    std::ranges::pop_heap(costs_, std::greater{});
    if (quota.take(costs_.back().second)) slate[n++] = costs_.back().second;
  }
  return n;
}

float likeness_logits(const Scorer& scorer) {
  return scorer.tastes().sharpness() * std::max(kLeastTasteWeight / scorer.taste_weight(), 1.0f);
}

float variety_penalty(const Scorer& scorer, float diversity) {
  const float asked = std::min(diversity / (1 - diversity), kMostVariety);
  return std::max(asked, scorer.n_tastes() ? 0 : kVariety) * likeness_logits(scorer);
}

// A pick only lowers the others' values, so an option is compared with the picks when it comes to lead.
size_t pick_varied(std::span<const Candidate> options, const Codes& codes, float penalty,
                   const Constraints& constraints, std::span<Slot> slate) {
  struct Option {
    float value, score;
    Slot slot;
    uint32_t compared;
    bool operator<(const Option& other) const {
      return value < other.value || (value == other.value && slot > other.slot);
    }
  };
  std::vector<Option> heap;
  heap.reserve(options.size());
  for (const Candidate& option : options)
    if (option.score != kBarred) heap.push_back({option.score, option.score, option.slot, 0});
  std::make_heap(heap.begin(), heap.end());
  Scratch<int16_t, 4096> queries(slate.size() * codes.width());
  Quota quota = constraints.quota();
  for (size_t n = 0; n < slate.size();) {
    if (heap.empty()) return n;
    std::pop_heap(heap.begin(), heap.end());
    Option& best = heap.back();
    for (; best.compared < n; ++best.compared)
      best.value =
          std::min(best.value, best.score - penalty * codes.cosine(&queries[best.compared * codes.width()], best.slot));
    if (heap.size() > 1 && best < heap.front()) {
      std::push_heap(heap.begin(), heap.end());
      continue;
    }
    if (std::ranges::count(slate.first(n), best.slot) == 0 && quota.take(best.slot)) {
      codes.as_query(best.slot, &queries[n * codes.width()]);
      slate[n++] = best.slot;
    }
    heap.pop_back();
  }
  return slate.size();
}

size_t pick(std::vector<Candidate> options, const Codes& codes, float penalty, const Constraints& constraints,
            std::span<Slot> slate) {
  if (penalty > 0) {
    // Comparing a whole catalogue with each pick would take seconds, so the rest are kept for a slate that is short.
    const size_t n = std::min(options.size(), kMostCompared + slate.size());
    std::ranges::nth_element(options, options.begin() + static_cast<ptrdiff_t>(n), std::greater{}, &Candidate::score);
    const size_t n_picked = pick_varied(std::span(options).first(n), codes, penalty, constraints, slate);
    if (n_picked == slate.size() || n == options.size()) return n_picked;
  }
  Ranking ranking;
  ranking.reserve(options.size());
  for (const Candidate& option : options) ranking.add(option.slot, option.score);
  return ranking.pick(constraints, slate);
}

void place_last(std::span<const Candidate> options, const Constraints& constraints, std::span<Slot> slate) {
  Quota quota = constraints.quota();
  for (const Slot slot : slate.first(slate.size() - 1)) quota.take(slot);
  Candidate best{slate.back(), kBarred, 0, Mark(0)};
  for (const Candidate& option : options)
    if (option.score > best.score && quota.has_room(option.slot) && std::ranges::count(slate, option.slot) == 0)
      best = option;
  slate.back() = best.slot;
}

size_t within_quota(std::span<const Slot> slots, std::span<const uint32_t> picks, Quota& quota) {
  return static_cast<size_t>(std::ranges::find_if(picks, [&](uint32_t i) { return !quota.take(slots[i]); }) -
                             picks.begin());
}

// A full tag's own list of items is quicker to ask than each item's tags, which lie all over memory.
void bar_refused(const Labels& labels, const Quota& quota, std::span<const Slot> slots, std::span<const uint32_t> kept,
                 uint32_t refused, std::span<float> bonuses) {
  const auto bar_if = [&](auto is_refused) {
    for (uint32_t i = 0; i < slots.size(); ++i)
      if (bonuses[i] != kBarred && is_refused(slots[i]) && std::ranges::find(kept, i) == kept.end())
        bonuses[i] = kBarred;
  };
  for (const std::string& tag : quota.full_tags()) {
    const TaggedItems& items = *labels.tagged(tag);
    const uint64_t hint = Labels::hint_of(tag);
    bar_if([&](Slot slot) {
      return items.has_bits() ? items.bit(slot)
                              : labels.hint(slot) & hint && std::ranges::binary_search(items.slots(), slot);
    });
  }
  if (bonuses[refused] != kBarred) bar_if([&](Slot slot) { return !quota.has_room(slot); });
}

}  // namespace pyrec
