#include "index/tag_set.h"

#include <algorithm>

#include "index/ids.h"

namespace pyrec {

TagSet::TagSet(const Labels& labels, const Tags& tags) : labels_(&labels) {
  std::vector<const std::string*> names;
  for (const std::string& tag : tags) names.push_back(&tag);
  const auto text = [](const std::string* tag) { return std::string_view(*tag); };
  std::ranges::sort(names, {}, text);
  names.erase(std::ranges::unique(names, {}, text).begin(), names.end());
  for (const std::string* tag : names) {
    key_ = mix(key_ + Id(*tag).hash());
    const TaggedItems* items = labels.tagged(*tag);
    if (!items) continue;
    most_items_ += items->slots().size();
    (items->has_bits() ? common_ : rare_).push_back(items);
    if (items->has_bits()) continue;
    rare_names_.push_back(*tag);
    rare_hint_ |= Labels::hint_of(*tag);
  }
}

bool TagSet::has_rare_tag(Slot slot) const {
  return std::ranges::any_of(labels_->tags(slot),
                             [this](std::string_view tag) { return std::ranges::binary_search(rare_names_, tag); });
}

std::vector<Slot> TagSet::items() const {
  std::vector<Slot> slots;
  for (const auto* tags : {&common_, &rare_})
    for (const TaggedItems* tag : *tags) slots.insert(slots.end(), tag->slots().begin(), tag->slots().end());
  if (common_.size() + rare_.size() > 1) {
    std::ranges::sort(slots);
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  }
  return slots;
}

}  // namespace pyrec
