#include "policy/selection.h"

#include <functional>

namespace pyrec {
namespace {

constexpr float kVariety = 0.25f;  // likeness to a pick costs this share of what likeness to a taste would earn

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

bool pick_varied(std::span<Candidate> options, const Scorer& scorer, const Constraints& constraints,
                 std::span<Slot> slate) {
  const Codes& codes = scorer.codes();
  const float penalty = kVariety * scorer.tastes().sharpness();
  std::vector<float> overlap(options.size());  // the highest cosine to a pick
  TagCap cap = constraints.tag_cap();
  int16_t query[kMaxDimension];
  for (Slot& pick : slate) {
    float best = kBarred;
    for (size_t i = 0; i < options.size(); ++i) {
      const float value = options[i].score - penalty * overlap[i];
      if (value > best && cap.has_room(options[i].slot)) best = value, pick = options[i].slot;
    }
    if (best == kBarred) return false;
    cap.take(pick);
    codes.as_query(pick, query);
    for (size_t i = 0; i < options.size(); ++i) {
      if (options[i].slot == pick) options[i].score = kBarred;
      overlap[i] = std::max(overlap[i], codes.cosine(query, options[i].slot));
    }
  }
  return true;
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
