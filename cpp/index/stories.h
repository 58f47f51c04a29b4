// Which items are copies of one story: the same text from two sources, or a light rewording.
#pragma once

#include "index/graph.h"
#include "index/labels.h"

namespace pyrec {

// A number that outlives the story's items. Later stories have higher ones.
using Story = uint32_t;

// Which copies of an item are barred by reading or blocking it. Those of another date never are, since a follow-up or
// the next day's briefing may differ in a word alone.
enum class Copies : uint8_t { kShown, kVerbatim, kNear };

// What is kept of an item that was read, to know its copies by.
struct Edition {
  static constexpr double kSameDate = 12 * 3600;  // seconds
  void transfer(Archive& archive) { archive(story, text, time); }

  Story story;
  uint32_t text;  // a digest
  double time;    // NaN for none, which is of any date
};

// Until `begin`, it is off: no item has a copy, and nothing is stored.
class Stories {
 public:
  // `dimension` is that of the callers' vectors.
  void begin(Copies rule, const Codes& codes, const Graph& graph, size_t dimension);
  // After the codes have changed. The stories that had copies get new numbers.
  void regroup(const Codes& codes, const Graph& graph);
  Copies rule() const { return rule_; }
  bool is_on() const { return rule_ != Copies::kShown; }

  // Whether the item has had a copy, which may be gone by now.
  bool is_shared(Slot slot) const { return is_on() && entries_[slot] & kShared; }
  Story of(Slot slot) const { return entries_[slot] >> kFlagBits; }

  // The live items of a shared story.
  std::span<const Slot> members(Story story) const { return members_.at(story); }
  Edition edition(const Labels& labels, Slot slot) const { return {of(slot), texts_[slot], labels.time(slot)}; }
  bool are_copies(const Edition& a, const Edition& b) const {
    return a.story == b.story && !(std::fabs(a.time - b.time) > Edition::kSameDate) &&
           (rule_ == Copies::kNear || a.text == b.text);
  }
  void set_text(Slot slot, uint64_t digest) {
    if (is_on()) texts_[slot] = static_cast<uint32_t>(digest >> 32) | 1;
  }
  void remove(Slot slot);

  // For an item that was just linked. An edited one keeps its story, unless it has become, or ceased to be, a copy.
  void insert(const Codes& codes, const Graph& graph, Slot slot, bool is_new);

  void transfer(Archive& archive, size_t extent);
  // These follow a load. Format 2 has no rule, and no texts but the fingerprints.
  void upgrade(std::span<const uint64_t> fingerprints);
  void list_members(const Codes& codes);

 private:
  // An item that is only a copy of a copy draws in no more, lest a chain of small steps join different stories.
  static constexpr uint32_t kShared = 1, kSecond = 2, kThird = 4, kFlagBits = 3, kUnplaced = 0;

  uint32_t next_entry() { return (1 + count_++ % (UINT32_MAX >> kFlagBits)) << kFlagBits; }
  bool links_to_copy(const Codes& codes, const Graph& graph, Slot slot) const;
  bool join(Slot slot, Slot copy, float cosine);
  bool join_nearest(const Codes& codes, const Graph& graph, Slot slot);

  Copies rule_ = Copies::kShown;
  float least_cosine_ = 0;
  uint64_t count_ = 0;
  Array<uint32_t> entries_, texts_;
  std::unordered_map<Story, std::vector<Slot>> members_;
};

}  // namespace pyrec
