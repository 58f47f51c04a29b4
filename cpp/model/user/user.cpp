#include "model/user/user.h"

namespace pyrec {

void Preferences::transfer(Archive& archive, size_t width) {
  archive(queries, tastes, gain, level, level_variance);
  const auto is_sound = [](const Taste& taste) {
    return moderate(taste.bias) && moderate(taste.mass) && taste.mass >= 0.5f;
  };
  archive.require(tastes.size() <= kMaxTastes && queries.size() == tastes.size() * width &&
                      std::ranges::all_of(tastes, is_sound) && gain > 0 && gain < 100 && moderate(level) &&
                      moderate(level_variance) && level_variance >= 0,
                  "a user's tastes are wrong");
}

std::vector<Slot> User::clicked_items() const {
  std::vector<Slot> clicked(old_clicks.begin(), old_clicks.end());
  for (const ItemRecord& record : profile.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked) clicked.push_back(record.slot);
  std::ranges::sort(clicked);
  clicked.erase(std::unique(clicked.begin(), clicked.end()), clicked.end());
  return clicked;
}

void User::transfer(Archive& archive, size_t extent, size_t width) {
  archive(history, old_clicks, recent_clicks);
  archive(profile.step, profile.session_start);
  profile.transfer(archive, width);
  profile.lasting.transfer(archive, width);
  profile.memory.transfer(archive, extent);
  if (archive.version() >= 2) {
    reading.transfer(archive, extent);
    blocklist.transfer(archive, extent, width);
  }
  archive.version() >= 3 ? archive(n_uncounted) : void(n_uncounted = static_cast<uint16_t>(history.size()));
  if (!archive.reading()) return;

  const auto is_slot = [extent](Slot slot) { return slot < extent; };
  archive.require(history.size() <= kMaxHistory && std::ranges::all_of(history, is_slot) &&
                      std::ranges::all_of(old_clicks, is_slot) && std::ranges::is_sorted(old_clicks) &&
                      recent_clicks.size() <= kRecentSteps &&
                      std::ranges::all_of(recent_clicks, [&](Slot slot) { return slot == kNoSlot || is_slot(slot); }),
                  "a user's clicks are wrong");
}

}  // namespace pyrec
