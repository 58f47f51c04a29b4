#include "index/item_filter.h"

#include "index/ids.h"

namespace pyrec {

ItemFilter::ItemFilter(const Labels& labels, size_t n_items, const Filter& filter, std::span<const Slot> excluded)
    : labels_(labels),
      excluded_(excluded),
      excluded_set_(excluded),
      by_tag_(filter.any_of),
      by_time_(filter.since),
      since_(filter.since.value_or(0)) {
  const auto share_of = [=](size_t n) {
    return std::min(static_cast<float>(n + 1) / static_cast<float>(n_items + 1), 1.0f);
  };
  if (by_time_) {
    recent_ = labels.since(since_);
    share_ = share_of(recent_.size());
    key_ = 1 + std::bit_width(recent_.size());
  }
  if (by_tag_) {
    look_up(*filter.any_of);
    share_ *= share_of(n_tagged_);
  }
}

void ItemFilter::look_up(const Tags& tags) {
  key_ = mix(key_);
  n_tagged_ = 0;
  std::vector<const std::string*> names;
  for (const std::string& tag : tags) names.push_back(&tag);
  const auto text = [](const std::string* tag) { return std::string_view(*tag); };
  std::ranges::sort(names, {}, text);
  names.erase(std::ranges::unique(names, {}, text).begin(), names.end());
  for (const std::string* tag : names) {
    key_ = mix(key_ + Id(*tag).hash());
    const TaggedItems* items = labels_.tagged(*tag);
    if (!items) continue;
    n_tagged_ += items->slots().size();
    (items->has_bits() ? common_ : rare_).push_back(items);
    if (items->has_bits()) continue;
    rare_names_.push_back(*tag);
    rare_hint_ |= Labels::hint_of(*tag);
  }
}

bool ItemFilter::has_rare_tag(Slot slot) const {
  return std::ranges::any_of(labels_.tags(slot),
                             [this](std::string_view tag) { return std::ranges::binary_search(rare_names_, tag); });
}

std::vector<Slot> ItemFilter::fitting() const {
  std::vector<Slot> slots;
  if (by_time_ && recent_.size() <= n_tagged_) {
    slots.assign(recent_.begin(), recent_.end());
    if (by_tag_) std::erase_if(slots, [this](Slot slot) { return !has_tag(slot); });
    return slots;
  }
  for (const auto* tags : {&common_, &rare_})
    for (const TaggedItems* tag : *tags) slots.insert(slots.end(), tag->slots().begin(), tag->slots().end());
  if (by_time_) std::erase_if(slots, [this](Slot slot) { return !(labels_.time(slot) >= since_); });
  if (common_.size() + rare_.size() > 1) {
    std::ranges::sort(slots);
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  }
  return slots;
}

}  // namespace pyrec
