#include "model/terms/co_reading.h"

#include <numeric>

#include "base/fast_math.h"

namespace pyrec {
namespace {

constexpr float kHalfLife = 2 * 86400;  // seconds: which stories go together changes slowly
constexpr float kPriorClicks = 3;       // on nothing, so that one reader's path is not everyone's
constexpr float kFewShare = 1.0f / 30;  // a share below this is hardly told from none
constexpr std::array<float, Reading::kClicks> kRankWeights{1, 0.7f, 0.49f, 0.343f};
constexpr std::array<float, 3> kPairWeights{1, 0.5f, 0.25f};  // clicks, for a pair that many apart
constexpr float kBackward = 0.5f;       // of that, for the pair in reverse: a new story has no followers yet
constexpr float kInherited = 0.5f;      // of the count that a newcomer displaces, so that it is not the next to go
constexpr float kLeastOffered = 0.02f;  // a share: less lifts no item into a slate

float left_after(double seconds) { return halved(static_cast<float>(std::max(seconds, 0.0)) / kHalfLife); }

}  // namespace

template <class Action>
void CoReading::each_follower(const Moment& moment, Action action) const {
  if (!moment.settings.use_co_reading) return;
  for (size_t rank = 0; rank < Reading::kClicks; ++rank) {
    const Slot click = moment.reading.clicks[rank];
    if (click == kNoSlot || click % kRows >= rows_.size() || rows_[click % kRows].owner != click) continue;
    const Row& row = rows_[click % kRows];
    const float left = left_after(moment.time - row.time),
                scale = kRankWeights[rank] * left / (row.total * left + kPriorClicks);
    const bool may_be_gone = moment.catalogue.any_removed_since(row.version);
    for (size_t i = 0; i < kFollowers; ++i)
      if (row.followers[i] != kNoSlot &&
          !(may_be_gone && moment.catalogue.removed_since(row.followers[i], row.version)))
        action(rank, row.followers[i], scale * row.counts[i]);
  }
}

void CoReading::write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
  if (moment.reading.clicks[0] == kNoSlot && moment.reading.clicks[1] == kNoSlot) return;
  struct Shares {
    Slot slot;
    float all, earlier;
  };
  Shares found[Reading::kClicks * kFollowers + 1];
  found[0] = {kNoSlot, 0, 0};
  std::array<uint8_t, 1024> places{};  // open addressing; 0 is empty
  const auto place_of = [&](Slot slot) -> uint8_t& {
    size_t cell = below(slot * 0x9e3779b1u, places.size());
    while (places[cell] && found[places[cell]].slot != slot) cell = (cell + 1) % places.size();
    return places[cell];
  };
  uint8_t n = 0;
  each_follower(moment, [&](size_t rank, Slot slot, float share) {
    uint8_t& place = place_of(slot);
    if (!place) found[place = ++n] = {slot, 0, 0};
    found[place].all += share;
    found[place].earlier += rank ? share : 0;
  });
  if (n == 0) return;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Shares& shares = found[place_of(slots[i])];
    out[0][i] = shares.all;
    out[1][i] = shares.earlier;
  }
  for (size_t k = 0; k < kFeatures; ++k) kernels().faded_logs(out[k], out[k], out.stride, 1 / kFewShare, 0);
}

void CoReading::offer(const Moment& moment, std::vector<Slot>& slots) const {
  each_follower(moment, [&](size_t, Slot slot, float share) {
    if (share >= kLeastOffered) slots.push_back(slot);
  });
}

void CoReading::add(const Moment& moment, Slot first, Slot next, float amount) {
  if (first % kRows >= rows_.size()) rows_.resize(first % kRows + 1);
  Row& row = rows_[first % kRows];
  const float left = left_after(moment.time - row.time);
  if (row.owner != first) {
    // Items that share a row take it from each other as their counts allow.
    if (row.owner != kNoSlot && row.total * left > amount) {
      const float kept = 1 - amount / (row.total * left);
      for (float& count : row.counts) count *= kept;
      row.total *= kept;
      return;
    }
    row = Row();
    row.owner = first;
    row.time = moment.time;
  } else if (moment.catalogue.any_removed_since(row.version)) {
    for (size_t i = 0; i < kFollowers; ++i)
      if (moment.catalogue.removed_since(row.followers[i], row.version)) row.followers[i] = kNoSlot, row.counts[i] = 0;
  }
  row.version = moment.catalogue.version();
  row.time = std::max(row.time, moment.time);
  for (float& count : row.counts) count = count * left < 1e-6f ? 0 : count * left;
  size_t place = kernels().find(row.followers.data(), kFollowers, next);
  if (place == kFollowers) {
    place = kernels().smallest(row.counts.data(), kFollowers);
    row.followers[place] = next;
    row.counts[place] *= kInherited;
  }
  row.counts[place] += amount;
  row.total = std::reduce(row.counts.begin(), row.counts.end());
}

void CoReading::learn_click(const Moment& moment, Slot slot, float weight) {
  for (size_t rank = 0; rank < kPairWeights.size() && weight > 0; ++rank) {
    const Slot earlier = moment.reading.clicks[rank];
    if (earlier == kNoSlot || earlier == slot) continue;
    add(moment, earlier, slot, weight * kPairWeights[rank]);
    add(moment, slot, earlier, weight * kPairWeights[rank] * kBackward);
  }
}

void CoReading::remove_item(Slot slot) {
  if (slot % kRows < rows_.size() && rows_[slot % kRows].owner == slot) rows_[slot % kRows] = Row();
}

void CoReading::transfer(Archive& archive, size_t extent) {
  std::vector<Slot> owners;
  for (const Row& row : rows_)
    if (row.owner != kNoSlot) owners.push_back(row.owner);
  archive.slots(owners, extent);
  for (const Slot owner : owners) {
    if (owner % kRows >= rows_.size()) rows_.resize(owner % kRows + 1);
    Row& row = rows_[owner % kRows];
    archive(row);
    archive.require(row.owner == owner && is_count(row.total) && is_time(row.time) &&
                        std::ranges::all_of(row.counts, is_count) &&
                        std::ranges::all_of(row.followers, [=](Slot slot) { return slot == kNoSlot || slot < extent; }),
                    "the counts of co-reading are wrong");
  }
}

}  // namespace pyrec
