// A user's best candidates, with estimated scores. It is the state from which their search resumes.
#pragma once

#include <array>

#include "base/pages.h"
#include "io/archive.h"
#include "model/candidate.h"

namespace pyrec {

// How far the sweeps for one query have got.
struct Swept {
  static constexpr float kFarthest = 1, kMostOwed = 1.5f;

  void transfer(Archive& archive) {
    archive(ever, next_part, moved, owed, down_to);
    archive.require(moved >= 0 && moved <= kFarthest && owed >= 0 && owed <= kMostOwed && std::fabs(down_to) <= 1,
                    "a sweep is wrong");
  }

  uint8_t ever = false;  // there was a whole one
  uint8_t next_part = 0;
  float moved = kFarthest;  // by the query, since `owed` was reckoned
  float owed = 0;           // the share of a sweep that is due
  float down_to = 0;        // the pool holds what they found above this cosine
};

// In no order. A column for each field keeps the scans vectorised.
struct Pool {
  size_t size() const { return slots.size(); }
  size_t find(Slot slot) const { return kernels().find(slots.data(), size(), slot); }
  const uint8_t* mark_bytes() const { return reinterpret_cast<const uint8_t*>(marks.data()); }
  size_t worst() const { return kernels().smallest(scores.data(), size()); }

  void erase(size_t i) {
    each_column([i](auto& column) { column[i] = column.back(), column.pop_back(); });
  }
  void resize(size_t n) {
    each_column([n](auto& column) { column.resize(n); });
  }
  void reserve(size_t n) {
    each_column([n](auto& column) { column.reserve(n); });
  }
  // For a pool that has grown: what its links and sweeps led to was judged by a higher floor.
  void look_again() {
    for (Mark& mark : marks) mark.set_expanded(false);
    swept.fill({});
  }
  void fetch() {
    each_column([](auto& column) { prefetch(column.data(), column.size() * sizeof column[0]); });
    prefetch(queries.data(), queries.size() * sizeof(int16_t));
    prefetch(changed.data());
  }
  size_t bytes() const { return bytes_of(slots, scores, variances, priors, marks, queries, changed, excluded); }

  void transfer(Archive& archive, size_t extent, size_t width, size_t n_tastes);

  Array<Slot> slots;
  Array<float> scores, variances;
  Array<float> priors;  // as they were when the scores were last brought up to date
  Array<Mark> marks;

  // What the scores were worked out with.
  struct Scoring {
    float slope = 0, level = 0, optimism = 0;
    std::array<float, kMaxTastes> biases{};
  } scoring;
  Array<int16_t> queries;

  // Since the last slate: the items whose scores may have changed by any amount, and the last click.
  Array<Slot> changed;
  Slot clicked = kNoSlot;
  uint8_t idle = 0;         // updates since the last slate
  uint8_t all_fit = false;  // no candidate has come in or changed without the filter's test
  uint16_t depth = 0;       // the most candidates that were asked of it lately
  uint16_t n_excluded = 0;  // candidates that exclusions have taken
  std::array<Swept, kMaxTastes> swept;

  // The filter of the last slate.
  uint64_t filter_key = 0;
  double since = 0, until = 0;
  Array<Slot> excluded;

 private:
  template <class Action>
  void each_column(Action action) {
    action(slots);
    action(scores);
    action(variances);
    action(priors);
    action(marks);
  }
};

}  // namespace pyrec
