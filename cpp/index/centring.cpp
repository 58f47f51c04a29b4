// Keeping the catalogue's centre among its items as they come and go.
#include "index/catalogue.h"

namespace pyrec {
namespace {

constexpr size_t kFewestNew = 16, kNewShare = 4;  // items, and one in so many, between two checks
// The length of the codes' mean at which they are centred anew. Its square is about what it adds to every cosine.
// A learned space may lean as it likes, short of the second.
constexpr float kOffCentre = 0.1f, kOffCentreIfLearned = 0.3f;
constexpr float kRemoved = 0.9f;  // of that direction, in a learned space: a refit must be able to undo it

std::vector<float> mean_of(const Codes& codes, size_t n_live) {
  std::vector<float> mean(codes.width());
  for (Slot slot = 0; slot < codes.size(); ++slot) {
    const float weight = codes.scale(slot) / static_cast<float>(n_live);
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += weight * codes.code(slot)[i];
  }
  return mean;
}

}  // namespace

size_t Catalogue::puts_until_check() const {
  const size_t due = std::max(kFewestNew, ids_.size() / kNewShare);
  return projection_.dimension() ? due - std::min<size_t>(n_unchecked_, due) : SIZE_MAX;
}

std::optional<Catalogue::Recentred> Catalogue::recentred() const {
  const size_t n = ids_.size(), width = projection_.width();
  std::vector<float> shift = mean_of(codes(), n);
  space_.drop_factors(shift);
  // The mean of a few items is long by chance.
  const float least = space_.metric.empty() ? kOffCentre : kOffCentreIfLearned;
  if (dot(shift, shift) < least * least + 2 / static_cast<float>(n)) return {};
  normalise(shift);

  if (space_.metric.empty()) {
    std::vector<double> sum(projection_.dimension());
    for (Slot slot = 0; slot < ids_.extent(); ++slot)
      if (ids_.in_use(slot)) std::ranges::transform(sum, vector_of(slot), sum.begin(), std::plus{});
    const Projection projection(sum, n);
    const auto write = [&](Slot slot, std::span<float> vector) { projection.apply(vector_of(slot).data(), vector); };
    return Recentred{projection, recoded({}, {}, write), std::move(shift)};
  }

  // The callers' vectors cannot be had back from a learned space, so its metric shrinks the direction instead.
  std::vector<float> metric = space_.metric, column(width);
  for (size_t j = 0; j < width; ++j) {
    for (size_t i = 0; i < width; ++i) column[i] = metric[i * width + j];
    shrink_along(shift, kRemoved, column);
    for (size_t i = 0; i < width; ++i) metric[i * width + j] = column[i];
  }
  const auto write = [&](Slot slot, std::span<float> vector) {
    std::copy_n(codes().code(slot), width, vector.begin());
    shrink_along(shift, kRemoved, vector);
  };
  return Recentred{projection_, recoded(std::move(metric), space_.factor_axes, write), std::move(shift)};
}

void Catalogue::swap_centre(std::optional<Recentred>& better) {
  n_unchecked_ = 0;
  if (!better) return void(space_.spread = codes().spread());
  projection_.move_centre(better->projection);
  swap_space(better->space);
  stories_.regroup(codes(), graph());
}

}  // namespace pyrec
