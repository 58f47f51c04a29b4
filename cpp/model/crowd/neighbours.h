// For each item, what its readers read after it and with it: item-to-item collaborative filtering (Linden et al. 2003).
#pragma once

#include <memory>

#include "base/fast_math.h"
#include "index/catalogue.h"
#include "model/crowd/clock.h"

namespace pyrec {

class Neighbours {
 public:
  static constexpr size_t kKept = 128;               // for each item
  static constexpr size_t kAhead = 3, kAround = 10;  // clicks

  // A pair's counts. The second item was read with the first, soon after it, straight after it, and that just now.
  enum Lane : size_t { kWith, kAfter, kNext, kNextNow };
  static Four pair_at(size_t lag, bool is_forward, bool is_in_one_visit) {
    const float near = 1 / std::sqrt(static_cast<float>(lag));
    const float after = is_forward && lag <= kAhead, next = is_forward && lag == 1;
    return Four{near, after, next, is_in_one_visit * next};
  }

  // When counts are read or added to, and how fast the lasting ones fade: by halves in a second.
  struct When {
    Instant now;
    float rate;
  };
  struct Row {
    std::vector<Slot> slots;
    std::vector<Four> counts;
    Four totals{};
    double time = 0;       // the counts are as of then
    uint64_t version = 0;  // of the catalogue, when the neighbours were last known to be live
  };

  Neighbours() = default;
  Neighbours(const Neighbours& other) { *this = other; }
  Neighbours& operator=(const Neighbours& other);
  Neighbours(Neighbours&&) = default;
  Neighbours& operator=(Neighbours&&) = default;

  bool is_empty() const { return n_clicks_ == 0; }
  double n_clicks() const { return n_clicks_; }
  // The item's clicks, and those of them that are among the last tenth or so of all.
  float clicks(Slot slot) const { return slot < items_.size() ? items_[slot].clicks : 0; }
  float recent_clicks(Slot slot) const;
  // A pair's count is multiplied by both items' scales, so that a much-read item is not everyone's neighbour.
  float scale(Slot slot) const { return 1 / std::sqrt(clicks(slot) + 6); }

  // Calls action(neighbour, counts), and returns the sums of the counts.
  template <class Action>
  Four each(const Catalogue& catalogue, Slot slot, const When& when, Action action) const {
    const Row* row = slot < rows_.size() ? rows_[slot].get() : nullptr;
    if (!row) return Four{};
    const Four left = left_after(when.now.since(row->time), when);
    const bool any_removed = catalogue.removals().any_since(row->version);
    for (size_t i = 0; i < row->slots.size(); ++i)
      if (!(any_removed && catalogue.removals().since(row->slots[i], row->version)))
        action(row->slots[i], left * row->counts[i]);
    return left * row->totals;
  }
  void fetch(Slot slot) const {
    if (slot >= rows_.size() || !rows_[slot]) return;
    prefetch(rows_[slot]->slots.data(), rows_[slot]->slots.size() * sizeof(Slot));
    prefetch(rows_[slot]->counts.data(), rows_[slot]->counts.size() * sizeof(Four));
  }

  void count_click(Slot slot, float weight);
  void add(const Catalogue& catalogue, Slot first, Slot second, Four counts, const When& when);
  // Dates every row.
  void set_time(double time) {
    for (const auto& row : rows_)
      if (row) row->time = time;
  }
  void set_row(Slot slot, Row row);
  void remove(Slot slot);

  void transfer(Archive& archive, size_t extent);

 private:
  struct Item {
    void transfer(Archive& archive) { archive(clicks, recent, counted_at); }
    float clicks = 0, recent = 0;
    float counted_at = 0;  // the log of all the clicks then
  };

  static Four left_after(float seconds, const When& when) {
    constexpr float rate = 1.0f / 3600;  // "just now" halves in an hour on any site
    return halved<Four, FourInts>(seconds * Four{when.rate, when.rate, when.rate, rate});
  }

  std::vector<std::unique_ptr<Row>> rows_;
  Array<Item> items_;
  double n_clicks_ = 0;
  float log_clicks_ = 0;
};

}  // namespace pyrec
