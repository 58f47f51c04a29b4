#include "policy/selection.h"

#include <functional>

namespace pyrec {
namespace {

constexpr float kVariety = 0.25f;          // likeness to a pick costs this share of what likeness to a taste would earn
constexpr float kLeastTasteWeight = 0.5f;  // for that cost: variety is wanted even where tastes say little

}  // namespace

size_t Ranking::pick(const Constraints& constraints, std::span<Slot> slate) {
  std::ranges::make_heap(costs_, std::greater{});
  TagCap cap = constraints.tag_cap();
  size_t n = 0;
  for (; n < slate.size() && !costs_.empty(); costs_.pop_back()) {
    std::ranges::pop_heap(costs_, std::greater{});
    if (cap.take(costs_.back().second)) slate[n++] = costs_.back().second;
  }
  return n;
}

// A pick only lowers the others' values, so an option is compared with the picks when it comes to lead.
bool pick_varied(std::span<const Candidate> options, const Scorer& scorer, const Constraints& constraints,
                 std::span<Slot> slate) {
  const Codes& codes = scorer.codes();
  const Tastes& tastes = scorer.tastes();
  const float penalty = kVariety * tastes.sharpness() * std::max(kLeastTasteWeight / tastes.weight(), 1.0f);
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
  TagCap cap = constraints.tag_cap();
  for (size_t n = 0; n < slate.size();) {
    if (heap.empty()) return false;
    std::pop_heap(heap.begin(), heap.end());
    Option& best = heap.back();
    for (; best.compared < n; ++best.compared)
      best.value =
          std::min(best.value, best.score - penalty * codes.cosine(&queries[best.compared * codes.width()], best.slot));
    if (heap.size() > 1 && best < heap.front()) {
      std::push_heap(heap.begin(), heap.end());
      continue;
    }
    if (std::ranges::count(slate.first(n), best.slot) == 0 && cap.take(best.slot)) {
      codes.as_query(best.slot, &queries[n * codes.width()]);
      slate[n++] = best.slot;
    }
    heap.pop_back();
  }
  return true;
}

void place_last(std::span<const Candidate> options, const Constraints& constraints, std::span<Slot> slate) {
  TagCap cap = constraints.tag_cap();
  for (const Slot slot : slate.first(slate.size() - 1)) cap.take(slot);
  Candidate best{slate.back(), kBarred, 0, Mark(0)};
  for (const Candidate& option : options)
    if (option.score > best.score && cap.has_room(option.slot) && std::ranges::count(slate, option.slot) == 0)
      best = option;
  slate.back() = best.slot;
}

bool bar_overflow(std::span<const Slot> slots, std::span<const uint32_t> picks, const Constraints& constraints,
                  std::span<float> bonuses) {
  TagCap cap = constraints.tag_cap();
  const auto overflow = std::ranges::find_if(picks, [&](uint32_t i) { return !cap.take(slots[i]); });
  if (overflow == picks.end()) return false;
  for (uint32_t i = 0; i < slots.size(); ++i)
    if (!cap.has_room(slots[i]) && std::find(picks.begin(), overflow, i) == overflow) bonuses[i] = kBarred;
  return true;
}

}  // namespace pyrec
