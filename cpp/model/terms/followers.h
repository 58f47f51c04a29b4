// For each item, the few that its readers click most around it, with counts that fade.
#pragma once

#include "base/fast_math.h"
#include "model/terms/term.h"

namespace pyrec {

class Followers {
 public:
  static constexpr size_t kKept = 48;  // for each item: 16 lose half a point of the hit rate

  explicit Followers(float half_life) : rate_(1 / half_life) {}

  // Calls action(follower, its share of the clicks that followed `first`).
  template <class Action>
  void each(const Moment& moment, Slot first, Action action) const {
    if (first == kNoSlot || first % kRows >= rows_.size() || rows_[first % kRows].owner != first) return;
    const Row& row = rows_[first % kRows];
    const float left = left_of(row, moment), scale = left / (row.total * left + TUNE(fp, kPriorClicks));
    const bool may_be_gone = moment.catalogue.any_removed_since(row.version);
    for (size_t i = 0; i < row.size; ++i)
      if (!may_be_gone || !moment.catalogue.removed_since(row.followers[i], row.version))
        action(row.followers[i], scale * row.counts[i]);
  }
  void fetch(Slot first) const {
    if (first % kRows < rows_.size()) prefetch(&rows_[first % kRows], sizeof(Row));
  }

  void add(const Moment& moment, Slot first, Slot next, float clicks);
  void remove(Slot slot);
  void transfer(Archive& archive, size_t extent);

 private:
  static constexpr size_t kRows = 16384;    // items that have a row at once: weeks of a news site's articles
  static constexpr float kPriorClicks = 3;  // on nothing, so that one reader's path is not everyone's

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

  float left_of(const Row& row, const Moment& moment) const {
    return halved(static_cast<float>(std::max(moment.time - row.time, 0.0)) * rate_);
  }

  float rate_;
  Array<Row> rows_;  // an item's is at slot % kRows
};

}  // namespace pyrec
