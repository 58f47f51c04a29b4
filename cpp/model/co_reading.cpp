#include "model/co_reading.h"

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kPriorClicks = 3;

}  // namespace

CoReading::CoReading(const Catalogue& catalogue, const Crowd& crowd, std::span<const Reading::Click> clicks,
                     double time) {
  const Neighbours& neighbours = crowd.neighbours();
  if (clicks.empty() || neighbours.is_empty()) return;
  for (const Reading::Click& click : clicks) neighbours.fetch(click.slot);
  cells_.resize(std::bit_ceil(2 * Neighbours::kKept * clicks.size()));
  slots_.reserve(Neighbours::kKept * clicks.size());
  sums_.reserve(Neighbours::kKept * clicks.size());
  const Neighbours::When when = crowd.when(time);
  float quick = 1, slow = 1;
  for (const Reading::Click& click : clicks) {
    const float scale = neighbours.scale(click.slot), last = &click == clicks.data();
    const Four totals = neighbours.each(catalogue, click.slot, when, [&](Slot slot, Four counts) {
      uint16_t& row = cells_[cell_of(slot)];
      if (!row) slots_.push_back(slot), sums_.emplace_back(), row = static_cast<uint16_t>(slots_.size());
      Sums& sums = sums_[row - 1];
      sums.last += last * scale * counts, sums.quick += quick * scale * counts, sums.slow += slow * scale * counts;
    });
    if (last) last_totals_ = scale * (totals + kPriorClicks);
    quick *= 0.6f, slow *= 0.92f;
  }
  for (size_t row = 0; row < slots_.size(); ++row) {
    const float scale = neighbours.scale(slots_[row]);
    sums_[row].last *= scale, sums_[row].quick *= scale, sums_[row].slow *= scale;
  }
}

std::vector<Slot> CoReading::best(size_t n) const {
  if (slots_.size() <= n) return slots_;
  Scratch<float, 2048> costs(slots_.size());
  Scratch<uint32_t, 2048> rows(slots_.size() + kSpare);
  for (size_t row = 0; row < slots_.size(); ++row) {
    const Four sum = (sums_[row].quick + 0.5f * sums_[row].slow) * Four{1, 2, 1, 20};
    costs[row] = -10 * log_one_plus(1e4f * ((sum[0] + sum[1]) + (sum[2] + sum[3])));
  }
  std::vector<Slot> best(
      kernels().trailing(costs.data(), costs.size(), n, std::min(n + n / 8, costs.size()), rows.data()));
  std::ranges::transform(rows.first(best.size()), best.begin(), [this](uint32_t row) { return slots_[row]; });
  return best;
}

}  // namespace pyrec
