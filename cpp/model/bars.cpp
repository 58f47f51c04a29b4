#include "model/bars.h"

namespace pyrec {
namespace {

template <class List, class More>
List united(List list, const More& more, const char* what) {
  list.insert(list.end(), more.begin(), more.end());
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
  if (list.size() > kMaxBlocked) throw BadInput("a user may block at most " + std::to_string(kMaxBlocked) + " " + what);
  return list;
}

}  // namespace

void Bars::block(std::span<const Slot> more_items, std::span<const std::string> more_tags) {
  Array<Slot> all_items = united(items, more_items, "items");
  tags = united(tags, more_tags, "tags");
  items = std::move(all_items);
}

void Bars::unblock(std::vector<Slot> fewer_items, Tags fewer_tags) {
  std::ranges::sort(fewer_items);
  std::ranges::sort(fewer_tags);
  std::erase_if(items, [&](Slot slot) { return std::ranges::binary_search(fewer_items, slot); });
  std::erase_if(tags, [&](const std::string& tag) { return std::ranges::binary_search(fewer_tags, tag); });
}

void Bars::note_read(Story story) {
  const auto place = std::ranges::lower_bound(stories, story);
  if (place != stories.end() && *place == story) return;
  stories.insert(place, story);
  if (stories.size() > kStoriesKept) stories.erase(stories.begin());
}

void Bars::transfer(Archive& archive, size_t extent) {
  archive(items, tags, stories);
  archive.require(std::ranges::is_sorted(items) && std::ranges::is_sorted(tags) && std::ranges::is_sorted(stories) &&
                      (items.empty() || items.back() < extent),
                  "a user's blocks are wrong");
}

}  // namespace pyrec
