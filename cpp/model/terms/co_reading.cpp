#include "model/terms/co_reading.h"

namespace pyrec {
namespace {

constexpr float kFewShare = 0.01f;       // a share below this is hardly told from none
constexpr float kLeastOffered = 0.015f;  // a share: less lifts no item into a slate
constexpr float kOlderClick = 0.7f;      // the weight of each of the user's clicks, against the one after it
constexpr std::array<float, 3> kPairWeights{1, 0.5f, 0.25f};  // clicks, for a pair that many apart
constexpr float kBackward = 0.5f;  // of that, for the pair in reverse: a new story has no followers yet

}  // namespace

void CoReading::write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
  const auto& clicks = moment.reading.clicks;
  if (!moment.settings.use_co_reading || std::ranges::count(clicks, kNoSlot) == Reading::kClicks) return;
  struct Shares {
    Slot slot;
    float next, near, earlier;
  };
  Shares found[(Reading::kClicks + 1) * Followers::kKept + 2];
  found[0] = {kNoSlot, 0, 0, 0};
  std::array<uint16_t, 2048> places{};  // open addressing; 0 is empty
  const auto place_of = [&](Slot slot) -> uint16_t& {
    size_t cell = below(slot * 0x9e3779b1u, places.size());
    while ((places[cell] != 0) & (found[places[cell]].slot != slot)) cell = (cell + 1) % places.size();
    return places[cell];
  };
  uint16_t n = 0;
  const auto shares_of = [&](Slot slot) -> Shares& {
    uint16_t& place = place_of(slot);
    found[n + 1] = {slot, 0, 0, 0};
    n += place == 0;
    return found[place = place ? place : n];
  };
  next_.each(moment, clicks[0], [&](Slot slot, float share) { shares_of(slot).next += share; });
  float weight = 1;
  for (size_t rank = 0; rank < TUNE(nlast, Reading::kClicks); ++rank, weight *= TUNE(older, kOlderClick))
    near_.each(moment, clicks[rank], [&](Slot slot, float share) {
      Shares& shares = shares_of(slot);
      shares.near += weight * share;
      shares.earlier += rank ? weight * share : 0;
    });
  if (n == 0) return;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Shares& shares = found[place_of(slots[i])];
    out[0][i] = shares.next;
    out[1][i] = shares.near;
    out[2][i] = shares.earlier;
  }
  for (size_t k = 0; k < kFeatures; ++k)
    kernels().faded_logs(out[k], out[k], out.stride, k ? TUNE(few, 1 / kFewShare) : TUNE(few0, 1 / kFewShare), 0);
}

void CoReading::offer(const Moment& moment, std::vector<Slot>& slots) const {
  if (!moment.settings.use_co_reading) return;
  const auto& clicks = moment.reading.clicks;
  next_.fetch(clicks[0]);
  for (const Slot click : clicks) near_.fetch(click);
  size_t n = slots.size();
  slots.resize(n + (clicks.size() + 1) * Followers::kKept);
  float least = TUNE(offered, kLeastOffered);
  const auto offer = [&](Slot slot, float share) {
    slots[n] = slot;
    n += share >= least;
  };
  next_.each(moment, clicks[0], offer);
  for (size_t rank = 0; rank < TUNE(nlast, Reading::kClicks); ++rank, least /= TUNE(older, kOlderClick))
    near_.each(moment, clicks[rank], offer);
  slots.resize(n);
}

void CoReading::learn_click(const Moment& moment, Slot slot, float weight) {
  const auto& clicks = moment.reading.clicks;
  for (size_t rank = 0; rank < kPairWeights.size() && weight > 0; ++rank) {
    if (clicks[rank] == kNoSlot || clicks[rank] == slot) continue;
    if (rank == 0 && (!TUNE(midonly, 1) || moment.reading.is_mid_visit(moment.time)))
      next_.add(moment, clicks[0], slot, weight);
    near_.add(moment, clicks[rank], slot, weight * kPairWeights[rank]);
    near_.add(moment, slot, clicks[rank], weight * kPairWeights[rank] * TUNE(sym, kBackward));
  }
}

}  // namespace pyrec
