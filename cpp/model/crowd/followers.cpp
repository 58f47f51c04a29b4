#include "model/crowd/followers.h"

namespace pyrec {
namespace {

constexpr float kNegligible = 1e-6f;  // clicks
constexpr float kStale = 0.98f;       // the share left of a row's counts at which they are brought up to date

}  // namespace

Followers::View Followers::of(const Moment& moment, Slot first, Spare& spare) const {
  if (first == kNoSlot || place_of(first) >= rows_.size() || rows_[place_of(first)].owner != first) return {};
  const Row& row = rows_[place_of(first)];
  const float left = left_of(row, moment);
  View view{std::span(row.followers).first(row.size), row.counts.data(), left / (row.total * left + kPriorClicks),
            left};
  if (!moment.catalogue.removals().any_since(row.version)) return view;
  for (size_t i = 0; i < row.size; ++i)
    spare[i] = moment.catalogue.removals().since(row.followers[i], row.version) ? 0 : row.counts[i];
  view.weights = spare.data();
  return view;
}

void Followers::grow() {
  is_full_size_ = true;
  for (const Row& row : std::exchange(rows_, {})) {
    if (row.owner == kNoSlot) continue;
    rows_.resize(std::max(rows_.size(), place_of(row.owner) + 1));
    rows_[place_of(row.owner)] = row;
  }
}

void Followers::add(const Moment& moment, Slot first, Slot next, float clicks) {
  if (moment.is_paying && !is_full_size_) grow();
  if (place_of(first) >= rows_.size()) rows_.resize(place_of(first) + 1);
  Row& row = rows_[place_of(first)];
  row.time = moment.now.believed(row.time);
  const auto fade = [&](float left) {
    for (float& count : row.counts) count = count * left < kNegligible ? 0 : count * left;
    row.total = row.total * left < kNegligible ? 0 : row.total * left;
  };
  if (const float left = left_of(row, moment); left < kStale) {
    fade(left);
    row.time = moment.now.time;
  }
  if (moment.now.time < row.time) clicks *= halved(static_cast<float>(row.time - moment.now.time) * rate_);
  if (row.owner != first) {
    // Items that share a row take it from each other as their counts allow.
    if (row.total > clicks) return fade(1 - clicks / row.total);
    row = {.owner = first, .time = moment.now.time};
  } else if (moment.catalogue.removals().any_since(row.version)) {
    for (size_t i = row.size; i--;) {
      if (!moment.catalogue.removals().since(row.followers[i], row.version)) continue;
      row.followers[i] = row.followers[--row.size];
      row.counts[i] = row.counts[row.size];
      row.counts[row.size] = 0;
    }
  }
  row.version = moment.catalogue.version();
  size_t place = kernels().find(row.followers.data(), row.size, next);
  // A newcomer takes over the least count, so that it is not the next to go.
  if (place == kKept) place = kernels().smallest(row.counts.data(), kKept);
  row.size += place == row.size;
  row.followers[place] = next;
  row.counts[place] += clicks;
  row.total += clicks;
}

void Followers::remove(Slot slot) {
  if (place_of(slot) < rows_.size() && rows_[place_of(slot)].owner == slot) rows_[place_of(slot)] = {};
}

void Followers::transfer(Archive& archive, size_t extent) {
  std::vector<Slot> owners;
  for (const Row& row : rows_)
    if (row.owner != kNoSlot) owners.push_back(row.owner);
  archive(is_full_size_);
  archive.slots(owners, extent);
  for (const Slot owner : owners) {
    if (place_of(owner) >= rows_.size()) rows_.resize(place_of(owner) + 1);
    Row& row = rows_[place_of(owner)];
    archive(row);
    archive.require(row.owner == owner && row.size <= kKept && is_count(row.total) && is_time(row.time) &&
                        std::ranges::all_of(row.counts, is_count) && std::ranges::max(row.followers) < extent,
                    "the counts of co-reading are wrong");
  }
}

}  // namespace pyrec
