#include "model/terms/co_reading.h"

namespace pyrec {
namespace {

constexpr float kFewShare = 0.005f;      // a share below this is hardly told from none
constexpr float kLeastOffered = 0.004f;  // a share: less lifts no item into a slate
constexpr float kOlderClick = 0.55f;     // the weight of each of the user's clicks, against the one after it
constexpr std::array<float, 4> kPairWeights{1, 0.5f, 0.33f, 0.25f};  // clicks, for a pair that many apart
constexpr float kBackward = 0.5f;       // of that, for the pair in reverse: a new story has no followers yet
constexpr float kPriorClicks = 3;       // added to an item's own
constexpr size_t kHour = 2, kDays = 4;  // the counts of clicks that fade as the two tables do
constexpr size_t kMostSlots = 255;

}  // namespace

// Most followers are among the slots, and the rest add nothing to a spare row, so the loop has no hard branch.
void CoReading::write_some(const Moment& moment, std::span<const Slot> slots, Columns out) const {
  std::array<uint8_t, 4096> last{};  // by the hash of a slot: the last row, from 1, that has it
  uint8_t before[kMostSlots + 1];    // the row before with the same hash
  Slot slot_of[kMostSlots + 1];
  Four sums[kMostSlots + 1];  // clicks straight after; clicks near; their share; its part from older articles
  const auto hash = [&](Slot slot) { return below(slot * 0x9e3779b1u, last.size()); };
  slot_of[0] = kNoSlot, before[0] = 0, sums[0] = Four{};
  for (uint32_t row = 1; row <= slots.size(); ++row) {
    slot_of[row] = slots[row - 1];
    sums[row] = Four{};
    before[row] = std::exchange(last[hash(slots[row - 1])], static_cast<uint8_t>(row));
  }
  const auto add = [&](const Followers::View& view, Four scales) {
    for (size_t i = 0; i < view.slots.size(); ++i) {
      uint8_t row = last[hash(view.slots[i])];
      do sums[row] += scales * (view.weights[i] * static_cast<float>(slot_of[row] == view.slots[i]));
      while ((row = before[row]));
    }
  };
  Followers::Spare spare;
  const Followers::View next = next_.of(moment, moment.reading.clicks[0], spare);
  add(next, Four{1, 0, 0, 0});
  float weight = 1;
  for (size_t rank = 0; rank < Reading::kClicks; ++rank, weight *= kOlderClick) {
    const Followers::View near = near_.of(moment, moment.reading.clicks[rank], spare);
    add(near, weight * Four{0, near.clicks, near.share, rank ? near.share : 0});
  }
  // Counts as of the item's last event are close enough, since what is being co-read is being clicked.
  for (size_t i = 0; i < slots.size(); ++i) {
    const Four sum = sums[i + 1];
    const auto& own = moment.activity[slots[i]].counts;
    out[0][i] = sum[0] * next.share;
    out[1][i] = sum[2];
    out[2][i] = sum[3];
    out[3][i] = sum[0] * next.clicks / (own[kHour] + kPriorClicks);
    out[4][i] = sum[1] / (own[kDays] + kPriorClicks);
  }
}

void CoReading::write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
  if (!moment.settings.use_co_reading || std::ranges::count(moment.reading.clicks, kNoSlot) == Reading::kClicks) return;
  for (size_t at = 0; at < slots.size(); at += kMostSlots)
    write_some(moment, slots.subspan(at, std::min(kMostSlots, slots.size() - at)), {out.values + at, out.stride});
  kernels().faded_logs(out[0], nullptr, kFeatures * out.stride, 1 / kFewShare, 0);
}

void CoReading::offer(const Moment& moment, std::vector<Slot>& slots) const {
  if (!moment.settings.use_co_reading) return;
  const auto& clicks = moment.reading.clicks;
  next_.fetch(clicks[0]);
  for (const Slot click : clicks) near_.fetch(click);
  Slot offered[(Reading::kClicks + 1) * Followers::kKept];
  size_t n = 0;
  const auto offer = [&](const Followers::View& view, float least) {
    for (size_t i = 0; i < view.slots.size(); ++i) {
      offered[n] = view.slots[i];
      n += view.weights[i] * view.share >= least;
    }
  };
  Followers::Spare spare;
  float least = kLeastOffered;
  offer(next_.of(moment, clicks[0], spare), least);
  for (size_t rank = 0; rank < clicks.size(); ++rank, least /= kOlderClick)
    offer(near_.of(moment, clicks[rank], spare), least);
  slots.insert(slots.end(), offered, offered + n);
}

void CoReading::learn_click(const Moment& moment, Slot slot, float weight) {
  const auto& clicks = moment.reading.clicks;
  for (size_t rank = 0; rank < kPairWeights.size() && weight > 0; ++rank) {
    if (clicks[rank] == kNoSlot || clicks[rank] == slot) continue;
    if (rank == 0 && moment.reading.is_mid_visit(moment.now.time) && moment.now.time >= moment.reading.last_time)
      next_.add(moment, clicks[0], slot, weight);
    near_.add(moment, clicks[rank], slot, weight * kPairWeights[rank]);
    near_.add(moment, slot, clicks[rank], weight * kPairWeights[rank] * kBackward);
  }
}

}  // namespace pyrec
