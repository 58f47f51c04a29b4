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

void Blocklist::unblock(const Catalogue& catalogue, std::span<const Id> fewer_items, Tags fewer_tags) {
  std::vector<uint64_t> hashes;
  std::ranges::transform(fewer_items, std::back_inserter(hashes), &Id::hash);
  std::ranges::sort(hashes);
  std::ranges::sort(fewer_tags);
  const auto is_named = [&](uint64_t hash) { return std::ranges::binary_search(hashes, hash); };
  std::erase_if(items, [&](Slot slot) { return is_named(catalogue.ids()[slot].hash()); });
  std::erase_if(removed_blocks, is_named);
  for (size_t i = disliked.size(); i--;)
    if (is_named(disliked[i])) forget_dislike(*this, i);
  std::erase_if(tags, [&](const std::string& tag) { return std::ranges::binary_search(fewer_tags, tag); });
}

void Blocklist::dislike(const Catalogue& catalogue, Slot slot) {
  block({&slot, 1}, {});
  std::vector<int16_t> vector(catalogue.codes().width());
  catalogue.codes().as_query(slot, vector.data());
  note_dislike(catalogue.ids()[slot].hash(), vector);
}

void Blocklist::note_dislike(uint64_t hash, std::span<const int16_t> vector) {
  if (std::ranges::count(disliked, hash)) return;
  if (disliked.size() == kDislikesKept) forget_dislike(*this, 0);
  disliked.push_back(hash);
  dislikes.insert(dislikes.end(), vector.begin(), vector.end());
}

void Blocklist::read_dislikes(const Catalogue& catalogue) {
  for (size_t i = 0; i < disliked.size(); ++i)
    if (const Slot slot = catalogue.ids().find_hash(disliked[i]); slot != IdMap::kMissing)
      catalogue.codes().as_query(slot, &dislikes[i * catalogue.codes().width()]);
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
  archive.require(dislikes.size() == disliked.size() * width && disliked.size() <= kDislikesKept &&
                      std::ranges::is_sorted(items) && std::ranges::is_sorted(tags) &&
                      std::ranges::is_sorted(editions, {}, &Edition::story) && (items.empty() || items.back() < extent),
                  "a user's blocks are wrong");
}

}  // namespace pyrec
