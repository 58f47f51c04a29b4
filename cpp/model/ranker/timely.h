// The timely terms of the score, for one reader at one moment. It is a view, and its caller holds the crowd's lock.
#pragma once

#include <optional>

#include "base/slot_set.h"
#include "model/model.h"

namespace pyrec {

// Every timely feature of some items.
class FeatureTable {
 public:
  static constexpr size_t kUsualRows = 256;

  // `spare_rows` of zeros follow the items'.
  FeatureTable(const Terms& terms, const Moment& moment, std::span<const Slot> slots, size_t spare_rows = 0);

  size_t stride() const { return columns_.stride; }
  float* operator[](size_t feature) const { return columns_[feature]; }
  // Each takes `stride()` values.
  void weigh_rows(const FeatureVector& weights, float* sums) const;
  FeatureVector weigh_columns(const float* weights) const;

 private:
  Scratch<float, kFeatures * kUsualRows> values_;
  Columns columns_;
};

using FeatureRows = Scratch<float, FeatureTable::kUsualRows>;

Moment moment_of(const Model& model, const Reading& reading, double time);

// The latest n items. Those that are dated well ahead are passed over, lest they hide the news.
std::vector<Slot> newest_items(const Model& model, const Moment& moment, size_t n);

class Timely {
 public:
  // `time` is by the model's clock.
  Timely(const Model& model, const Reading& reading, double time, const ReaderState& state);
  Timely(const Model& model, const Reading& reading, double time) : Timely(model, reading, time, {reading, time}) {}

  const Moment& moment() const { return moment_; }
  const FeatureVector& weights() const { return weights_; }
  const FeatureVector& reach_weights() const { return reach_weights_; }

  // The items that are hot, new or read along with this reader's. Some may have been removed.
  std::vector<Slot> candidates() const;
  bool features_items() const { return featured_; }
  // Writes the sum of the weighted terms, and if asked, the reach.
  void weigh(std::span<const Slot> slots, float* values, float* reaches = nullptr) const;
  // Writes what ranks the items before any taste.
  void rank(std::span<const Slot> slots, float* values) const;

  // Calls action(name, value) for each term.
  template <class Action>
  void explain(Slot slot, Action action) const {
    const FeatureTable table(model_.terms, moment_, {&slot, 1});
    model_.terms.each_timely([&](const auto& term, size_t first) {
      float sum = 0;
      for (size_t k = first; k < first + term.kFeatures; ++k) sum += weights_[k] * table[k][0];
      action(term.kName, sum);
    });
  }

 private:
  const Model& model_;
  Moment moment_;
  bool featured_;
  FeatureVector weights_, reach_weights_;
};

}  // namespace pyrec
