#include "policy/quota.h"

namespace pyrec {

bool Quota::has_full_tag(Slot slot) const {
  return labels_->hint(slot) & full_hints_ && std::ranges::any_of(labels_->tags(slot), [this](const std::string& tag) {
           const auto found = room_.find(tag);
           return found != room_.end() && found->second == 0;
         });
}

bool Quota::is_told(Slot slot) const {
  if (!stories_->is_shared(slot)) return false;
  return std::ranges::any_of(std::ranges::equal_range(told_, stories_->of(slot), {}, &std::pair<Story, double>::first),
                             [&](const auto& told) { return !(labels_->time(slot) > told.second); });
}

void Quota::tell(Slot slot, double until) {
  if (!stories_->is_shared(slot)) return;
  const Story story = stories_->of(slot);
  told_.emplace(std::ranges::upper_bound(told_, story, {}, &std::pair<Story, double>::first), story, until);
}

void Quota::count(Slot slot) {
  tell(slot, INFINITY);
  if (caps_.empty()) return;
  for (const std::string& tag : labels_->tags(slot)) {
    size_t most = SIZE_MAX;
    for (const TagCap& cap : caps_)
      if (tag.starts_with(cap.prefix)) most = std::min(most, cap.most);
    if (most == SIZE_MAX) continue;
    size_t& room = room_.try_emplace(tag, most).first->second;
    room -= room > 0;
    if (room == 0) full_hints_ |= Labels::hint_of(tag);
  }
}

void Quota::place(Slot slot) {
  count(slot);
  placed_.insert(std::ranges::upper_bound(placed_, slot), slot);
}

void Quota::refuse_copies(std::span<const Slot> slots) {
  for (const Slot slot : slots) tell(slot, labels_->time(slot));
}

Tags Quota::full_tags() const {
  Tags tags;
  for (const auto& [tag, room] : room_)
    if (room == 0) tags.emplace_back(tag);
  return tags;
}

}  // namespace pyrec
