// For each item, the few that its readers click most around it, with counts that fade.
#pragma once

#include "base/fast_math.h"
#include "model/terms/term.h"

namespace pyrec {

class Followers {
 public:
  static constexpr size_t kKept = 64;  // for each item: half as many lose a point of the hit rate on a busy site

  // The items that followed one. A weight times `share` is a share of the clicks that did, and times `clicks` their
  // number.
  struct View {
    std::span<const Slot> slots;
    const float* weights = nullptr;
    float share = 0, clicks = 0;
  };
  using Spare = std::array<float, kKept>;

  explicit Followers(float half_life) : rate_(1 / half_life) {}

  // `spare` holds the weights if some must be zeroed, since their items are gone.
  View of(const Moment& moment, Slot first, Spare& spare) const;
  void fetch(Slot first) const {
    if (first != kNoSlot && place_of(first) < rows_.size()) prefetch(&rows_[place_of(first)], sizeof(Row));
  }

  void add(const Moment& moment, Slot first, Slot next, float clicks);
  void remove(Slot slot);
  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kRows = 16384;      // items that have a row at once: weeks of a news site's articles
  static constexpr size_t kTrialRows = 1024;  // until the terms first pay: enough to show that they would
  static constexpr float kPriorClicks = 3;    // on nothing, so that one reader's path is not everyone's

  struct Row {
    void transfer(Archive& archive) { archive(owner, size, total, time, version, followers, counts); }

    Slot owner = kNoSlot;
    uint32_t size = 0;
    float total = 0;
    double time = 0;       // the counts are as of then
    uint64_t version = 0;  // of the catalogue, when the followers were last known to be live
    std::array<Slot, kKept> followers{};
    std::array<float, kKept> counts{};
  };

  size_t place_of(Slot slot) const { return slot % (is_full_size_ ? kRows : kTrialRows); }
  void grow();
  float left_of(const Row& row, const Moment& moment) const { return halved(moment.now.since(row.time) * rate_); }

  float rate_;
  uint8_t is_full_size_ = false;
  Array<Row> rows_;
};

}  // namespace pyrec
