#include "model/crowd/sequences.h"

#include <numeric>

#include "base/parallel.h"
#include "base/slot_set.h"

namespace pyrec {
namespace {

constexpr size_t kRowsInATask = 512;
constexpr size_t kPairsForAnItem = 512;

// Moves the n with the highest value to the front.
template <class Value>
void bring_forward(std::span<Slot> slots, size_t n, Value value) {
  if (n < slots.size())
    std::ranges::nth_element(slots, slots.begin() + static_cast<ptrdiff_t>(n), std::greater{},
                             [&](Slot slot) { return std::pair{value(slot), mix(slot)}; });
}

}  // namespace

void Sequences::add(std::span<const Slot> clicks) {
  SlotSet clicked(clicks.size());
  for (const Slot slot : clicks) slots_.push_back(slot), is_first_.push_back(clicked.add(slot));
  starts_.push_back(static_cast<uint32_t>(slots_.size()));
  held_from_.push_back(starts_.back());
}

Neighbours Sequences::count(const Catalogue& catalogue, bool with_held_out, Pairs* pairs) const {
  // Where each item was clicked, and how many clicks that user has before and after it.
  struct Place {
    uint32_t at;
    uint8_t n_before, n_after;
  };
  const size_t extent = catalogue.codes().size();
  Neighbours neighbours;
  std::vector<std::vector<Place>> places(extent);
  for (size_t user = 0; user < size(); ++user) {
    const uint32_t first = starts_[user], end = with_held_out ? starts_[user + 1] : held_from_[user];
    const auto near = [](uint32_t n) { return static_cast<uint8_t>(std::min<size_t>(n, Neighbours::kAround)); };
    for (uint32_t at = first; at < end; ++at) {
      places[slots_[at]].push_back({at, near(at - first), near(end - 1 - at)});
      if (is_first_[at]) neighbours.count_click(slots_[at], 1);
    }
  }
  std::vector<float> scales(extent);
  for (Slot slot = 0; slot < extent; ++slot) scales[slot] = neighbours.scale(slot);

  std::vector<Neighbours::Row> rows(extent);
  std::vector<std::vector<std::pair<Slot, float>>> wide_rows(pairs ? extent : 0);
  const size_t n_tasks = std::min((extent + kRowsInATask - 1) / kRowsInATask, default_threads());
  parallel_for(n_tasks, n_tasks, [&](size_t task) {
    std::vector<Four> counts(extent);
    std::vector<Slot> met;
    for (auto slot = static_cast<Slot>(task); slot < extent; slot += static_cast<Slot>(n_tasks)) {
      Neighbours::Row& row = rows[slot];
      const auto add = [&](Slot other, size_t lag, bool is_forward) {
        if (other == slot) return;
        if (counts[other][Neighbours::kWith] == 0) met.push_back(other);
        const Four pair = Neighbours::pair_at(lag, is_forward, false);
        counts[other] += pair, row.totals += pair;
      };
      for (const auto& [at, n_before, n_after] : places[slot]) {
        for (uint32_t lag = 1; lag <= n_before && is_first_[at]; ++lag) add(slots_[at - lag], lag, false);
        for (uint32_t lag = 1; lag <= n_after; ++lag)
          if (is_first_[at + lag]) add(slots_[at + lag], lag, true);
      }
      const auto after = [&](Slot other) {
        return (counts[other][Neighbours::kAfter] + counts[other][Neighbours::kNext] +
                0.01f * counts[other][Neighbours::kWith]) *
               scales[other];
      };
      const auto with = [&](Slot other) { return counts[other][Neighbours::kWith] * scales[other]; };
      const size_t half = std::min(Neighbours::kKept / 2, met.size());
      bring_forward(met, half, after);
      bring_forward(std::span(met).subspan(half), Neighbours::kKept - half, with);
      for (const Slot other : met | std::views::take(Neighbours::kKept))
        row.slots.push_back(other), row.counts.push_back(counts[other]);
      if (pairs) bring_forward(met, kPairsForAnItem, with);
      for (const Slot other : met | std::views::take(pairs ? kPairsForAnItem : 0))
        wide_rows[slot].emplace_back(other, (counts[other][Neighbours::kWith] + counts[other][Neighbours::kAfter]) *
                                                scales[slot] * scales[other]);
      for (const Slot other : std::exchange(met, {})) counts[other] = Four{};
    }
  });
  for (Slot slot = 0; slot < extent; ++slot) {
    rows[slot].version = catalogue.version();
    if (!rows[slot].slots.empty()) neighbours.set_row(slot, std::move(rows[slot]));
    if (!pairs) continue;
    for (const auto& [other, count] : std::exchange(wide_rows[slot], {}))
      pairs->slots.push_back(other), pairs->counts.push_back(count);
    pairs->starts.push_back(std::ssize(pairs->slots));
  }
  return neighbours;
}

}  // namespace pyrec
