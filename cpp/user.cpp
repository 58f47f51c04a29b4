#include "user.h"

namespace pyrec {

size_t User::bytes() const {
  return block_size(sizeof(User)) + beliefs.bytes() + pool.bytes() + log.bytes() +
         bytes_of(history, old_clicks, recent_clicks);
}

void User::transfer(Archive& archive, size_t extent, size_t width) {
  archive(catalogue_version, random, history, old_clicks, recent_clicks);
  archive(beliefs.queries, beliefs.tastes, beliefs.level, beliefs.level_variance, beliefs.step, beliefs.visit_start);
  beliefs.memory.transfer(archive, extent);
  pool.transfer(archive, extent, beliefs.tastes.size());
  log.transfer(archive, extent);
  if (!archive.reading()) return;

  const auto is_slot = [extent](Slot slot) { return slot < extent; };
  const auto is_sound = [](const Taste& taste) {
    return moderate(taste.bias) && moderate(taste.mass) && taste.mass > 0;
  };
  archive.require(beliefs.tastes.size() <= kMaxTastes && beliefs.queries.size() == beliefs.tastes.size() * width &&
                      std::ranges::all_of(beliefs.tastes, is_sound) && moderate(beliefs.level) &&
                      moderate(beliefs.level_variance) && beliefs.level_variance >= 0,
                  "a user's tastes are wrong");
  archive.require(history.size() <= kMaxHistory && std::ranges::all_of(history, is_slot) &&
                      std::ranges::all_of(old_clicks, is_slot) && std::ranges::is_sorted(old_clicks) &&
                      recent_clicks.size() <= kRecentSteps &&
                      std::ranges::all_of(recent_clicks, [&](Slot slot) { return slot == kNoSlot || is_slot(slot); }),
                  "a user's clicks are wrong");
}

}  // namespace pyrec
