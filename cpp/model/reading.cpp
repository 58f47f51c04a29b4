#include "model/reading.h"

namespace pyrec {
namespace {

constexpr float kMostTaggedClicks = 200;  // past this older clicks fade, so that a liking can change

void count_tag(Array<Reading::TagCount>& tags, TagKey key, float clicks) {
  auto known = std::ranges::find(tags, key, &Reading::TagCount::key);
  if (known == tags.end()) {
    known = tags.size() < Reading::kTags ? tags.emplace(tags.end())
                                         : std::ranges::min_element(tags, {}, &Reading::TagCount::clicks);
    *known = {key, 0};
  }
  known->clicks += clicks;
}

void add_tagged_clicks(Reading& reading, float clicks) {
  reading.tagged_clicks += clicks;
  if (reading.tagged_clicks <= kMostTaggedClicks) return;
  for (Reading::TagCount& tag : reading.tags) tag.clicks *= kMostTaggedClicks / reading.tagged_clicks;
  reading.tagged_clicks = kMostTaggedClicks;
}

}  // namespace

void Reading::note_click(Slot slot, const TagKeys& keys, float weight) {
  std::shift_right(clicks.begin(), clicks.end(), 1);
  clicks[0] = slot;
  if (!keys[0]) return;
  for (const TagKey key : keys)
    if (key) count_tag(tags, key, weight);
  add_tagged_clicks(*this, weight);
}

void Reading::absorb(const Reading& other) {
  const bool is_later = other.last_time >= last_time;
  std::vector<Slot> both;
  for (const Reading* reading : {is_later ? &other : this, is_later ? this : &other})
    std::ranges::remove_copy(reading->clicks, std::back_inserter(both), kNoSlot);
  both.resize(kClicks, kNoSlot);
  std::ranges::copy(both, clicks.begin());
  if (is_later) note_time(other.last_time, other.last_time);
  for (const TagCount& tag : other.tags) count_tag(tags, tag.key, tag.clicks);
  add_tagged_clicks(*this, other.tagged_clicks);
}

void Reading::transfer(Archive& archive, size_t extent) {
  archive(clicks, last_time, visit_before, tags, tagged_clicks);
  archive.require(std::ranges::all_of(clicks, [=](Slot slot) { return slot == kNoSlot || slot < extent; }) &&
                      is_time(last_time) && is_time(visit_before) && tags.size() <= kTags && is_count(tagged_clicks) &&
                      std::ranges::all_of(tags, is_count, &TagCount::clicks),
                  "a user's reading is wrong");
}

}  // namespace pyrec
