#include "user.h"

namespace pyrec {

void Outlook::transfer(Archive& archive, size_t width) {
  archive(queries, tastes, gain, level, level_variance);
  const auto is_sound = [](const Taste& taste) {
    return moderate(taste.bias) && moderate(taste.mass) && taste.mass >= 0.5f;
  };
  archive.require(tastes.size() <= kMaxTastes && queries.size() == tastes.size() * width &&
                      std::ranges::all_of(tastes, is_sound) && gain > 0 && gain < 100 && moderate(level) &&
                      moderate(level_variance) && level_variance >= 0,
                  "a user's tastes are wrong");
}

size_t User::bytes() const {
  return block_size(sizeof(User)) + beliefs.bytes() + pool.bytes() + log.bytes() +
         bytes_of(history, old_clicks, recent_clicks);
}

void User::transfer(Archive& archive, size_t extent, size_t width) {
  archive(catalogue_version, random, history, old_clicks, recent_clicks);
  archive(beliefs.step, beliefs.visit_start);
  beliefs.transfer(archive, width);
  beliefs.lasting.transfer(archive, width);
  beliefs.memory.transfer(archive, extent);
  pool.transfer(archive, extent, beliefs.tastes.size());
  log.transfer(archive, extent);
  if (!archive.reading()) return;

  const auto is_slot = [extent](Slot slot) { return slot < extent; };
  archive.require(history.size() <= kMaxHistory && std::ranges::all_of(history, is_slot) &&
                      std::ranges::all_of(old_clicks, is_slot) && std::ranges::is_sorted(old_clicks) &&
                      recent_clicks.size() <= kRecentSteps &&
                      std::ranges::all_of(recent_clicks, [&](Slot slot) { return slot == kNoSlot || is_slot(slot); }),
                  "a user's clicks are wrong");
}

}  // namespace pyrec
