// Which items are copies of one story: the same text from two sources, or a light rewording.
#pragma once

#include "index/graph.h"

namespace pyrec {

// A number that outlives the story's items. Later stories have higher ones.
using Story = uint32_t;

// Until `begin`, it is off: no item has a copy, and nothing is stored.
class Stories {
 public:
  // `dimension` is that of the callers' vectors.
  void begin(const Codes& codes, const Graph& graph, size_t dimension);
  bool is_on() const { return least_cosine_ > 0; }

  // Whether the item has had a copy, which may be gone by now.
  bool is_shared(Slot slot) const { return is_on() && entries_[slot] & kShared; }
  Story of(Slot slot) const { return entries_[slot] >> kFlagBits; }

  // For an item that was just linked. An edited one keeps its story, unless it has become, or ceased to be, a copy.
  void insert(const Codes& codes, const Graph& graph, Slot slot, bool is_new);

  void transfer(Archive& archive, size_t extent);

 private:
  // An item that is only a copy of a copy draws in no more, lest a chain of small steps join different stories.
  static constexpr uint32_t kShared = 1, kSecond = 2, kThird = 4, kFlagBits = 3, kUnplaced = 0;

  uint32_t next_entry() { return (1 + count_++ % (UINT32_MAX >> kFlagBits)) << kFlagBits; }
  bool links_to_copy(const Codes& codes, const Graph& graph, Slot slot) const;
  bool join(Slot slot, Slot copy, float cosine);
  bool join_nearest(const Codes& codes, const Graph& graph, Slot slot);

  float least_cosine_ = 0;
  uint64_t count_ = 0;
  Array<uint32_t> entries_;
};

}  // namespace pyrec
