// How much more of an item's tags the user reads than everyone does.
//
//   tag(i) = w * mean over its tags of log((3 + the user's clicks on the tag / its share of all clicks) / (3 + their
//   clicks))
#pragma once

#include "base/fast_math.h"
#include "model/terms/term.h"

namespace pyrec {

class TagLiking : public Term {
 public:
  static constexpr const char* kName = "tag";
  static constexpr size_t kFeatures = 1;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
    const Reading& reading = moment.reading;
    if (reading.tags.empty() || !moment.settings.use_tag) return;
    std::array<uint8_t, 256> places{};  // by the low bits of a key, from 1; of two that collide, the later stays
    std::array<float, Reading::kTags + 1> likings{};
    std::array<TagKey, Reading::kTags + 1> keys{};
    for (uint8_t place = 1; const auto& [key, clicks] : reading.tags) {
      const float share = ((clicks_.empty() ? 0 : clicks_[key % kBuckets]) + 1) / (total_ + kPriorTags);
      keys[place] = key;
      likings[place] = log_one_plus(clicks / (std::max(share, kLeastShare) * kPriorClicks));
      places[key % places.size()] = place;
      ++place;
    }
    const float unread = -log_one_plus(reading.tagged_clicks / kPriorClicks);
    for (size_t i = 0; i < slots.size(); ++i) {
      float sum = 0, n = 0;
      for (const TagKey key : moment.catalogue.labels().keys(slots[i])) {
        if (!key) break;
        const uint8_t place = places[key % places.size()];
        sum += unread + (keys[place] == key ? likings[place] : 0);
        ++n;
      }
      out[0][i] = n > 1 ? sum / n : sum;
    }
  }

  void learn_click(const Moment& moment, Slot slot, float weight) {
    const TagKeys keys = moment.catalogue.labels().keys(slot);
    if (!keys[0]) return;
    clicks_.resize(kBuckets);
    for (const TagKey key : keys)
      if (key) clicks_[key % kBuckets] += weight;
    if ((total_ += weight) < kMostClicks) return;
    for (float& count : clicks_) count /= 2;
    total_ /= 2;
  }

  void transfer(Archive& archive, size_t) {
    archive(clicks_, total_);
    archive.require(
        (clicks_.empty() || clicks_.size() == kBuckets) && std::ranges::all_of(clicks_, is_count) && is_count(total_),
        "the counts of tags are wrong");
  }

 private:
  static constexpr size_t kBuckets = 2048;
  static constexpr float kPriorClicks = 3;     // of an average reader, added to each user's
  static constexpr float kPriorTags = 10;      // before any click, a tag is taken for one of so many
  static constexpr float kLeastShare = 0.01f;  // so that one click on a rare tag is no passion
  static constexpr float kMostClicks = 1e5f;   // past this, older ones fade

  Array<float> clicks_;  // everyone's, by the hash of a tag
  float total_ = 0;
};

}  // namespace pyrec
