// What one user must not be shown, beyond what they have clicked: what they blocked, and copies of what they read.
#pragma once

#include <algorithm>

#include "index/labels.h"
#include "index/stories.h"

namespace pyrec {

// Every list is sorted.
struct Bars {
  static constexpr size_t kStoriesKept = 4096;

  // Both change nothing if they throw.
  void block(std::span<const Slot> more_items, std::span<const std::string> more_tags);
  void unblock(std::vector<Slot> fewer_items, Tags fewer_tags);
  void note_read(Story story);

  bool blocks_item(Slot slot) const { return !items.empty() && std::ranges::binary_search(items, slot); }
  bool blocks_tag_of(const Labels& labels, Slot slot) const {
    return !tags.empty() && std::ranges::any_of(labels.tags(slot), [this](const std::string& tag) {
      return std::ranges::binary_search(tags, tag);
    });
  }
  bool has_read_story_of(const Stories& all, Slot slot) const {
    return !stories.empty() && all.is_shared(slot) && std::ranges::binary_search(stories, all.of(slot));
  }

  void transfer(Archive& archive, size_t extent);

  Array<Slot> items;
  Tags tags;
  Array<Story> stories;
};

}  // namespace pyrec
