// How the items of each tag have done on their first showings, beside those of all tags.
#pragma once

#include "index/labels.h"
#include "model/crowd/counts.h"

namespace pyrec {

class TagAppeals {
 public:
  // In logits: the mean over the tags.
  float lift(const TagKeys& keys) const {
    const float usual = (all_.clicks + 1) / (all_.expected + 1);
    float sum = 0, n = 0;
    for (const TagKey key : keys) {
      if (!key || tags_.empty()) break;
      const Counts& tag = tags_[key % kBuckets];
      sum += std::log((tag.clicks + kPriorClicks) / (usual * tag.expected + kPriorClicks)), ++n;
    }
    return sum / std::max(n, 1.0f);
  }

  void count(const TagKeys& keys, float clicks, float expected) {
    if (!keys[0]) return;
    tags_.resize(kBuckets);
    all_.add(clicks, expected, 10 * kMostClicks);
    for (const TagKey key : keys)
      if (key) tags_[key % kBuckets].add(clicks, expected, kMostClicks);
  }

  void transfer(Archive& archive) {
    archive(all_, tags_);
    archive.require(tags_.empty() || tags_.size() == kBuckets, "the counts of tags are wrong");
  }

 private:
  static constexpr size_t kBuckets = 2048;
  static constexpr float kPriorClicks = 10, kMostClicks = 300;

  Counts all_;
  std::vector<Counts> tags_;  // by the hash of a tag
};

}  // namespace pyrec
