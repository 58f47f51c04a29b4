#include "model/user/blocklist.h"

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

void forget_dislike(Blocklist& list, size_t index) {
  const auto width = std::ssize(list.dislikes) / std::ssize(list.disliked), at = static_cast<ptrdiff_t>(index);
  list.dislikes.erase(list.dislikes.begin() + at * width, list.dislikes.begin() + (at + 1) * width);
  list.disliked.erase(list.disliked.begin() + at);
}

}  // namespace

void Blocklist::block(std::span<const Slot> more_items, std::span<const std::string> more_tags) {
  Array<Slot> all_items = united(items, more_items, "items");
  tags = united(tags, more_tags, "tags");
  items = std::move(all_items);
}

void Blocklist::unblock(std::vector<Slot> fewer_items, Tags fewer_tags) {
  std::ranges::sort(fewer_items);
  std::ranges::sort(fewer_tags);
  std::erase_if(items, [&](Slot slot) { return std::ranges::binary_search(fewer_items, slot); });
  for (size_t i = disliked.size(); i--;)
    if (std::ranges::binary_search(fewer_items, disliked[i])) forget_dislike(*this, i);
  std::erase_if(tags, [&](const std::string& tag) { return std::ranges::binary_search(fewer_tags, tag); });
}

void Blocklist::dislike(const Codes& codes, Slot slot) {
  block({&slot, 1}, {});
  if (std::ranges::count(disliked, slot)) return;
  if (disliked.size() == kDislikesKept) forget_dislike(*this, 0);
  disliked.push_back(slot);
  dislikes.resize(disliked.size() * codes.width());
  codes.as_query(slot, &dislikes[dislikes.size() - codes.width()]);
}

void Blocklist::note_read(const Edition& edition) {
  const auto same_story = std::ranges::equal_range(editions, edition.story, {}, &Edition::story);
  const auto is_same = [&](const Edition& read) {
    return read.text == edition.text && !std::islessgreater(read.time, edition.time);
  };
  if (std::ranges::any_of(same_story, is_same)) return;
  editions.insert(same_story.end(), edition);
  if (editions.size() > kStoriesKept) editions.erase(editions.begin());
}

bool Blocklist::has_read_copy_of(const Catalogue& catalogue, Slot slot) const {
  const Stories& stories = catalogue.stories();
  if (editions.empty() || !stories.is_shared(slot)) return false;
  const Edition edition = stories.edition(catalogue.labels(), slot);
  return std::ranges::any_of(std::ranges::equal_range(editions, edition.story, {}, &Edition::story),
                             [&](const Edition& read) { return stories.are_copies(read, edition); });
}

bool Blocklist::blocks_copy_of(const Catalogue& catalogue, Slot slot) const {
  const Stories& stories = catalogue.stories();
  if (items.empty() || !stories.is_shared(slot)) return false;
  const Edition edition = stories.edition(catalogue.labels(), slot);
  return std::ranges::any_of(
      items, [&](Slot blocked) { return stories.are_copies(stories.edition(catalogue.labels(), blocked), edition); });
}

void note_removed(const Catalogue& catalogue, std::span<const Id> items, Array<uint64_t>& ids) {
  for (const Id& item : items)
    if (catalogue.has_expired(item) && !std::ranges::count(ids, item.hash())) ids.push_back(item.hash());
}

void Blocklist::transfer(Archive& archive, size_t extent, size_t width) {
  archive(items, tags);
  if (archive.version() >= 3) {
    archive(dislikes, disliked, editions, removed_clicks, removed_blocks);
  } else {
    std::vector<Story> stories;
    archive(stories);
    for (const Story story : stories) editions.push_back({story, 0, NAN});
  }
  const auto is_slot_or_gone = [=](Slot slot) { return slot < extent || slot == kNoSlot; };
  archive.require(dislikes.size() == disliked.size() * width && disliked.size() <= kDislikesKept &&
                      std::ranges::all_of(disliked, is_slot_or_gone) && std::ranges::is_sorted(items) &&
                      std::ranges::is_sorted(tags) && std::ranges::is_sorted(editions, {}, &Edition::story) &&
                      (items.empty() || items.back() < extent),
                  "a user's blocks are wrong");
}

}  // namespace pyrec
