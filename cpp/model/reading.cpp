#include "model/reading.h"

namespace pyrec {
namespace {

constexpr float kMostTaggedClicks = 200;  // past this older clicks fade, so that a liking can change

}  // namespace

void Reading::note_click(Slot slot, const TagKeys& keys, float weight) {
  std::shift_right(clicks.begin(), clicks.end(), 1);
  clicks[0] = slot;
  if (!keys[0]) return;
  for (const TagKey key : keys) {
    if (!key) break;
    auto known = std::ranges::find(tags, key, &TagCount::key);
    if (known == tags.end()) {
      known = tags.size() < kTags ? tags.emplace(tags.end()) : std::ranges::min_element(tags, {}, &TagCount::clicks);
      *known = {key, 0};
    }
    known->clicks += weight;
  }
  tagged_clicks += weight;
  if (tagged_clicks <= kMostTaggedClicks) return;
  for (TagCount& tag : tags) tag.clicks *= kMostTaggedClicks / tagged_clicks;
  tagged_clicks = kMostTaggedClicks;
}

void Reading::transfer(Archive& archive, size_t extent) {
  archive(clicks, last_time, visit_before, tags, tagged_clicks);
  archive.require(std::ranges::all_of(clicks, [=](Slot slot) { return slot == kNoSlot || slot < extent; }) &&
                      is_time(last_time) && is_time(visit_before) && tags.size() <= kTags && is_count(tagged_clicks) &&
                      std::ranges::all_of(tags, is_count, &TagCount::clicks),
                  "a user's reading is wrong");
}

}  // namespace pyrec
