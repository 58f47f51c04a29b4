// What may still join a slate, given what is in it: caps on tags, and one item for a story.
#pragma once

#include <unordered_map>

#include "index/catalogue.h"

namespace pyrec {

// At most so many items may share a tag that starts with the prefix.
struct TagCap {
  std::string prefix;
  size_t most;
};

// A view of the catalogue and of the caps.
class Quota {
 public:
  Quota(const Catalogue& catalogue, std::span<const TagCap> caps)
      : labels_(&catalogue.labels()), stories_(&catalogue.stories()), caps_(caps) {}

  bool has_room(Slot slot) const {
    return !(full_hints_ && has_full_tag(slot)) && !(!told_.empty() && is_told(slot)) &&
           !std::ranges::binary_search(placed_, slot);
  }
  // Counts a pick, which must not be offered again.
  void count(Slot slot);
  // Counts an item that has its place already, and leaves no room for it elsewhere.
  void place(Slot slot);
  // Leaves no room for the copies of these items, but for newer ones.
  void refuse_copies(std::span<const Slot> slots);

  bool has_caps() const { return !caps_.empty(); }
  Tags full_tags() const;

 private:
  bool has_full_tag(Slot slot) const;
  bool is_told(Slot slot) const;
  void tell(Slot slot, double until);

  const Labels* labels_;
  const Stories* stories_;
  std::span<const TagCap> caps_;
  std::unordered_map<std::string_view, size_t> room_;  // for the capped tags that have been met
  uint64_t full_hints_ = 0;
  std::vector<std::pair<Story, double>> told_;  // sorted; each with the time up to which its copies are refused
  std::vector<Slot> placed_;                    // sorted
};

}  // namespace pyrec
