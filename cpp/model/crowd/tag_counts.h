// Everyone's clicks on each tag, against which one user's are a liking.
#pragma once

#include "base/pages.h"
#include "index/labels.h"

namespace pyrec {

class TagCounts {
 public:
  // Of all clicks. Before any, a tag is taken for one of ten.
  float share(TagKey key) const { return ((clicks_.empty() ? 0 : clicks_[key % kBuckets]) + 1) / (total_ + 10); }

  void add(const TagKeys& keys, float weight) {
    if (!keys[0]) return;
    clicks_.resize(kBuckets);
    for (const TagKey key : keys)
      if (key) clicks_[key % kBuckets] += weight;
    if ((total_ += weight) < kMostClicks) return;
    for (float& count : clicks_) count /= 2;
    total_ /= 2;
  }

  void transfer(Archive& archive) {
    archive(clicks_, total_);
    archive.require(
        (clicks_.empty() || clicks_.size() == kBuckets) && std::ranges::all_of(clicks_, is_count) && is_count(total_),
        "the counts of tags are wrong");
  }

 private:
  static constexpr size_t kBuckets = 2048;
  static constexpr float kMostClicks = 1e5f;  // past this, older ones fade

  Array<float> clicks_;  // by the hash of a tag
  float total_ = 0;
};

}  // namespace pyrec
