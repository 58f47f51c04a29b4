#include "model/redating.h"

#include <algorithm>

namespace pyrec {

void Redating::follow_leap(const Clock& clock, Activity& activity) {
  saved_.clear();
  std::erase_if(doubted_, [&](Doubted& click) {
    const double time = std::min(click.claimed, clock.time());
    activity[click.slot].add(click.counted_at, -click.weight, 0);
    protect(clock, activity, click.slot, time);
    activity[click.slot].add(click.counted_at = time, click.weight, 0);
    return time == click.claimed;
  });
}

void Redating::follow_rewind(const Clock& clock, Activity& activity) {
  for (const auto& [slot, before] : saved_) {
    ItemActivity& item = activity[slot];
    for (size_t k = 0; k < ItemActivity::kCounts; ++k)
      item.counts[k] = before.count(k, clock.time()) + std::max(item.counts[k] - before.count(k, item.time), 0.0f);
    item.time = clock.time();
  }
  saved_.clear();
  doubted_.clear();
  activity.rewind(clock.time());
}

void Redating::remove_item(Slot slot) {
  std::erase_if(doubted_, [=](const Doubted& click) { return click.slot == slot; });
  std::erase_if(saved_, [=](const Saved& saved) { return saved.slot == slot; });
}

void Redating::transfer(Archive& archive, size_t extent) {
  archive(doubted_, saved_);
  const auto is_sound = [&](const Doubted& click) {
    return click.slot < extent && is_count(click.weight) && is_time(click.counted_at) && is_time(click.claimed);
  };
  archive.require(doubted_.size() <= kMostDoubted && std::ranges::all_of(doubted_, is_sound) &&
                      saved_.size() <= kMostSaved &&
                      std::ranges::all_of(saved_, [=](const Saved& saved) { return saved.slot < extent; }),
                  "the counts that await the clock are wrong");
}

}  // namespace pyrec
