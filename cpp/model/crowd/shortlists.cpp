#include "model/crowd/shortlists.h"

#include "base/fast_math.h"
#include "base/slot_set.h"
#include "simd/kernels.h"

namespace pyrec {
namespace {

// Items. Counts choose some, so that a ranker which knows nothing yet has candidates to learn from.
constexpr size_t kBestByClicks = 32, kKeptByScore = 256, kKeptByOldClicks = 64, kKeptByShowings = 48;

void take_best(std::span<const Slot> slots, const float* values, size_t n, float least, std::vector<Slot>& chosen) {
  Scratch<uint32_t, kKeptByScore> best(std::min(n, slots.size()));
  kernels().largest(values, slots.size(), best.size(), best.data());
  for (const uint32_t index : best)
    if (values[index] > least) chosen.push_back(slots[index]);
}

// The kernel tells values apart to a thousandth, so counts are ranked by their logs.
template <class Count>
void take_most(std::span<const Slot> slots, size_t n, Count count, std::vector<Slot>& chosen) {
  Scratch<float, 2048> logs(slots.size());
  std::ranges::transform(slots, logs.begin(), [&](Slot slot) { return 10 * log_one_plus(count(slot) * 1e9f); });
  take_best(slots, logs.data(), n, 0, chosen);
}

}  // namespace

void Shortlists::note_hot(Slot slot) {
  if (!is_full() && kernels().find(hot_.data(), hot_.size(), slot) == hot_.size()) hot_.push_back(slot);
}

void Shortlists::note_click(Slot slot) {
  note_hot(slot);
  if (just_clicked_.size() >= kJustClicked) just_clicked_.erase(just_clicked_.begin());
  just_clicked_.push_back(slot);
}

void Shortlists::note_new(Slot slot, const Labels& labels, double present) {
  const auto time_of = [&](Slot item) { return labels.time(item) < present ? labels.time(item) : present; };
  std::erase(newest_, slot);
  auto place = newest_.end();
  while (place != newest_.begin() && time_of(place[-1]) > time_of(slot)) --place;
  newest_.insert(place, slot);
  if (newest_.size() > kNewest) newest_.erase(newest_.begin());
}

void Shortlists::remove(Slot slot) {
  for (std::vector<Slot>* list : {&hot_, &best_, &newest_, &just_clicked_}) std::erase(*list, slot);
}

void Shortlists::refresh(std::span<const Slot> slots, const float* scores, float least, const Activity& activity,
                         Instant now) {
  const auto most_read = [&](Slot slot) { return activity[slot].most_read(now); };
  best_.clear();
  take_best(slots, scores, kBest, least, best_);
  if (least == kBarred) take_most(hot_, kBestByClicks, most_read, best_);
  drop_repeats(best_);
  if (hot_.size() <= kHot) return;

  for (const Slot slot : hot_) activity.fetch(slot);
  std::vector<Slot> kept;
  take_best(hot_, scores, kKeptByScore, kBarred, kept);
  take_most(hot_, kSurelyHot, most_read, kept);
  take_most(
      hot_, kKeptByOldClicks, [&](Slot slot) { return activity[slot].count(ItemActivity::kScales - 1, now); }, kept);
  take_most(hot_, kKeptByShowings, [&](Slot slot) { return activity[slot].count(kHourOfShowings, now); }, kept);
  drop_repeats(kept);
  hot_ = std::move(kept);
}

void Shortlists::transfer(Archive& archive, size_t extent) {
  for (std::vector<Slot>* list : {&hot_, &best_, &newest_, &just_clicked_}) archive.slots(*list, extent);
  archive.require(hot_.size() <= 2 * kHot && best_.size() <= kHot && newest_.size() <= kNewest &&
                      just_clicked_.size() <= kJustClicked,
                  "a list of items is too long");
}

}  // namespace pyrec
