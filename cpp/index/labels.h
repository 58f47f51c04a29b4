// Items' tags and times, and the items that have each.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/pages.h"
#include "io/archive.h"

namespace pyrec {

using Tags = std::vector<std::string>;

// Hashes of an item's first few tags, for the model. 0 is no tag.
using TagKey = uint16_t;
using TagKeys = std::array<TagKey, 4>;

// How people know an item. The model makes no use of it.
struct Caption {
  void transfer(Archive& archive) { archive(title, link); }
  std::string title, link;
};

// What comes with a batch of vectors. Either list may be empty; a time of NaN is no time.
struct NewLabels {
  std::vector<Tags> tags;
  std::vector<double> times;
  void check(size_t n_items) const;
};

// The items that have one tag.
class TaggedItems {
 public:
  std::span<const Slot> slots() const { return slots_; }
  // Only a common tag can say at once whether an item has it.
  bool has_bits() const { return !bits_.empty(); }
  bool bit(Slot slot) const { return slot / 64 < bits_.size() && bits_[slot / 64] >> slot % 64 & 1; }

  void add(Slot slot, size_t extent);
  void remove(Slot slot);

 private:
  void set_bit(Slot slot);

  std::vector<Slot> slots_;  // ascending
  std::vector<uint64_t> bits_;
};

// The tables are only as long as the last labelled item needs, so a catalogue without labels pays nothing.
class Labels {
 public:
  // From here on a time is no date in seconds. Format 1 could hold milliseconds, and those items are not held back.
  static constexpr double kNoDate = 1e11;

  Labels() = default;
  explicit Labels(const NewLabels& rows);

  void set_tags(Slot slot, Tags tags);
  void set_time(Slot slot, double time);

  size_t extent() const { return std::max(tags_.size(), times_.size()); }
  std::span<const std::string> tags(Slot slot) const {
    return slot < tags_.size() ? tags_[slot] : std::span<const std::string>();
  }
  bool has_tags() const { return !tagged_.empty(); }
  TagKeys keys(Slot slot) const { return slot < keys_.size() ? keys_[slot] : TagKeys{}; }
  void fetch_keys(Slot slot) const {
    if (slot < keys_.size()) prefetch(&keys_[slot]);
  }
  double time(Slot slot) const { return slot < times_.size() ? times_[slot] : NAN; }

  // A bit for each tag's hash, which rules out most items without reading their tags.
  static uint64_t hint_of(const std::string& tag);
  uint64_t hint(Slot slot) const { return slot < hints_.size() ? hints_[slot] : 0; }

  // Null if no item has the tag.
  const TaggedItems* tagged(const std::string& tag) const;
  bool is_held(Slot slot, double now) const { return time(slot) > now && time(slot) < kNoDate; }
  // These give items oldest first: all that have a time, those of this time or later, and those after one time and up
  // to another.
  std::span<const Slot> dated() const { return std::span(by_time_).subspan(first_dated_); }
  std::span<const Slot> since(double time) const;
  std::span<const Slot> between(double after, double until) const;
  double latest_time() const { return dated().empty() ? -kNoDate : times_[by_time_.back()]; }

  void transfer(Archive& archive);

 private:
  void sort_by_time();
  void forget_time(Slot slot);
  Array<Slot>::iterator place_in_time(Slot slot);
  auto time_order() const {
    return [this](Slot slot) { return std::pair{times_[slot], slot}; };
  }

  std::vector<Tags> tags_;
  Array<double> times_;
  // The rest follows from those two.
  Array<uint64_t> hints_;
  Array<TagKeys> keys_;
  std::unordered_map<std::string, TaggedItems> tagged_;
  Array<Slot> by_time_;
  size_t first_dated_ = 0;  // in by_time_: the oldest items go first, and the rest should not all move up each time
};

}  // namespace pyrec
