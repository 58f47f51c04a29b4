#include "model/user/reading.h"

#include <ranges>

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
  clicks.reserve(kClicks + 1);
  clicks.insert(std::ranges::lower_bound(clicks, time, std::greater{}, &Click::time), {slot, time});
  if (clicks.size() > kClicks) clicks.pop_back();
}

void Reading::note_habits(float age, float popularity) {
  const float rate = usual_age == 0 ? 1 : std::max(1 / n_clicks, 0.1f);
  usual_age += rate * (age - usual_age);
  usual_popularity += rate * (popularity - usual_popularity);
}

void Reading::follow_clock(double clock) {
  if (last_time <= clock) return;
  last_time = clock;
  visit_before = kNever;
  for (Click& click : clicks) click.time = std::min(click.time, clock);
}

void Reading::note_click(Slot slot, const TagKeys& keys, float weight, double time) {
  list_click(slot, time);
  n_clicks = std::min(n_clicks + 1, 1e6f);
  if (!keys[0]) return;
  for (const TagKey key : keys)
    if (key) count_tag(tags, key, weight);
  add_tagged_clicks(*this, weight);
}

void Reading::absorb(const Reading& other) {
  // A history has no times, and counts as the latest.
  for (const Click& click : other.clicks | std::views::reverse)
    list_click(click.slot, other.last_time == kNever ? last_time : click.time);
  n_clicks = std::min(n_clicks + other.n_clicks, 1e6f);
  for (const TagCount& tag : other.tags) count_tag(tags, tag.key, tag.clicks);
  add_tagged_clicks(*this, other.tagged_clicks);
}

void Reading::transfer(Archive& archive, size_t extent) {
  if (archive.version() >= 3) {
    archive(clicks, last_time, visit_before, tags, tagged_clicks, n_clicks, usual_age, usual_popularity);
  } else {
    std::array<Slot, 6> slots;
    archive(slots, last_time, visit_before, tags, tagged_clicks);
    for (const Slot slot : slots)
      if (slot != kNoSlot) clicks.push_back({slot, last_time}), ++n_clicks;
  }
  const auto is_sound = [=](const Click& click) { return click.slot < extent && is_time(click.time); };
  archive.require(clicks.size() <= kClicks && std::ranges::all_of(clicks, is_sound) && is_time(last_time) &&
                      is_time(visit_before) && tags.size() <= kTags && is_count(tagged_clicks) && is_count(n_clicks) &&
                      moderate(usual_age) && moderate(usual_popularity) &&
                      std::ranges::all_of(tags, is_count, &TagCount::clicks),
                  "a user's reading is wrong");
}

}  // namespace pyrec
