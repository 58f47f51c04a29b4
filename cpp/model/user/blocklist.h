// What one user must not be shown, beyond what they have clicked: what they blocked, and copies of what they read.
#pragma once

#include <algorithm>

#include "index/catalogue.h"

namespace pyrec {

// Every list is sorted.
struct Blocklist {
  static constexpr size_t kStoriesKept = 4096, kDislikesKept = 32;

  // Both change nothing if they throw.
  void block(std::span<const Slot> more_items, std::span<const std::string> more_tags);
  void unblock(const Catalogue& catalogue, std::span<const Id> fewer_items, Tags fewer_tags);
  // Blocks the item too.
  void dislike(const Catalogue& catalogue, Slot slot);
  void note_dislike(uint64_t hash, std::span<const int16_t> vector);
  // For a new space: reads the vectors of the disliked items that are still there.
  void read_dislikes(const Catalogue& catalogue);
  void note_read(const Edition& edition);

  bool blocks_item(Slot slot) const { return !items.empty() && std::ranges::binary_search(items, slot); }
  bool blocks_tag_of(const Labels& labels, Slot slot) const {
    return !tags.empty() && std::ranges::any_of(labels.tags(slot), [this](const std::string& tag) {
      return std::ranges::binary_search(tags, tag);
    });
  }
  bool has_read_copy_of(const Catalogue& catalogue, Slot slot) const;
  bool blocks_copy_of(const Catalogue& catalogue, Slot slot) const;

  size_t size() const {
    return items.size() + tags.size() + disliked.size() + editions.size() + removed_clicks.size() +
           removed_blocks.size();
  }
  void transfer(Archive& archive, size_t extent, size_t width);

  Array<Slot> items;
  Tags tags;
  Array<int16_t> dislikes;   // the unit vectors of the latest items that they disliked, end to end
  Array<uint64_t> disliked;  // the hashes of their ids, which outlast a removal
  Array<Edition> editions;   // by story
  // Hashes of the ids of removed items, which are clicked or blocked again if they come back.
  Array<uint64_t> removed_clicks, removed_blocks;
};

// Adds those of the items that were removed lately to one of the last two lists.
void note_removed(const Catalogue& catalogue, std::span<const Id> items, Array<uint64_t>& ids);

}  // namespace pyrec
