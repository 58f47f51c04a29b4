#include "model/user/reading.h"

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

void Reading::list_click(Slot slot, double time) {
  if (time >= last_time) visit_before = last_visit(time), last_time = time;
  const auto place = std::ranges::lower_bound(click_times, time, std::greater{}) - click_times.begin();
  if (place == kClicks) return;
  std::shift_right(clicks.begin() + place, clicks.end(), 1);
  std::shift_right(click_times.begin() + place, click_times.end(), 1);
  clicks[place] = slot;
  click_times[place] = time;
}

void Reading::follow_clock(double clock) {
  if (last_time <= clock) return;
  last_time = clock;
  visit_before = kNever;
  for (double& time : click_times) time = std::min(time, clock);
}

void Reading::note_click(Slot slot, const TagKeys& keys, float weight, double time) {
  list_click(slot, time);
  if (!keys[0]) return;
  for (const TagKey key : keys)
    if (key) count_tag(tags, key, weight);
  add_tagged_clicks(*this, weight);
}

void Reading::absorb(const Reading& other) {
  for (size_t i = kClicks; i--;)  // a history has no times, and counts as the latest
    if (other.clicks[i] != kNoSlot)
      list_click(other.clicks[i], other.last_time == kNever ? last_time : other.click_times[i]);
  for (const TagCount& tag : other.tags) count_tag(tags, tag.key, tag.clicks);
  add_tagged_clicks(*this, other.tagged_clicks);
}

void Reading::transfer(Archive& archive, size_t extent) {
  archive(clicks, last_time, visit_before, tags, tagged_clicks);
  archive.version() >= 3 ? archive(click_times) : click_times.fill(last_time);
  archive.require(std::ranges::all_of(clicks, [=](Slot slot) { return slot == kNoSlot || slot < extent; }) &&
                      std::ranges::all_of(click_times, is_time) && is_time(last_time) && is_time(visit_before) &&
                      tags.size() <= kTags && is_count(tagged_clicks) &&
                      std::ranges::all_of(tags, is_count, &TagCount::clicks),
                  "a user's reading is wrong");
}

}  // namespace pyrec
