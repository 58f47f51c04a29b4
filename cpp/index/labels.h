// Items' tags and times, and the filters on them.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/pages.h"
#include "io/archive.h"

namespace pyrec {

using Tags = std::vector<std::string>;

// Hashes of an item's first few tags, for the model. 0 is no tag.
using TagKey = uint16_t;
using TagKeys = std::array<TagKey, 4>;

// What comes with a batch of vectors. Either list may be empty; a time of NaN is no time.
struct NewLabels {
  std::vector<Tags> tags;
  std::vector<double> times;
  void check(size_t n_items) const;
};

struct Filter {
  std::optional<Tags> any_of;   // an item needs one of these tags
  std::optional<double> since;  // and a time no earlier than this
  size_t max_per_tag = 0;       // 0 for no cap
  bool active() const { return any_of || since || max_per_tag; }
};

// The tables are only as long as the last labelled item needs, so a catalogue without labels pays nothing.
class Labels {
 public:
  // A filter's test of single items.
  class Test {
   public:
    Test(const Labels& labels, const Filter& filter);
    bool operator()(Slot slot) const {
      if (filter_.since && !(labels_.time(slot) >= *filter_.since)) return false;
      return !filter_.any_of || (slot < labels_.hints_.size() && labels_.hints_[slot] & hint_ && has_tag(slot));
    }

   private:
    bool has_tag(Slot slot) const;
    const Labels& labels_;
    const Filter& filter_;
    Tags sorted_;
    uint64_t hint_ = 0;
  };

  void set_tags(Slot slot, Tags tags);
  void set_time(Slot slot, double time);
  std::span<const std::string> tags(Slot slot) const {
    return slot < tags_.size() ? tags_[slot] : std::span<const std::string>();
  }
  TagKeys keys(Slot slot) const { return slot < keys_.size() ? keys_[slot] : TagKeys{}; }
  double time(Slot slot) const { return slot < times_.size() ? times_[slot] : NAN; }
  void transfer(Archive& archive);

 private:
  std::vector<Tags> tags_;
  Array<uint64_t> hints_;  // a bit for each tag's hash, which rules out most items without reading their tags
  Array<TagKeys> keys_;
  Array<double> times_;
};

}  // namespace pyrec
