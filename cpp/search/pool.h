// A user's best candidates, with estimated scores. It is the state from which their search resumes.
#pragma once

#include <algorithm>
#include <array>

#include "base/pages.h"
#include "io/archive.h"
#include "model/candidate.h"
#include "simd/kernels.h"

namespace pyrec {

// The last sweep for one taste.
struct Swept {
  static constexpr float kFarthest = 1;

  void transfer(Archive& archive) {
    archive(ever, moved, down_to);
    archive.require(moved >= 0 && moved <= kFarthest && std::fabs(down_to) <= 1, "a sweep is wrong");
  }

  uint8_t ever = false;
  float moved = kFarthest;  // by the taste, since then
  float down_to = 0;        // the pool holds what it found above this cosine
};

// In no order. A column for each field keeps the scans vectorised.
struct Pool {
  static constexpr size_t kForAPlace = 6;  // a pool is trusted for a slate of at most one in so many of its candidates

  size_t size() const { return slots.size(); }
  size_t find(Slot slot) const { return kernels().find(slots.data(), size(), slot); }
  const uint8_t* mark_bytes() const { return reinterpret_cast<const uint8_t*>(marks.data()); }
  size_t worst() const { return kernels().smallest(scores.data(), size()); }

  void set(size_t i, const Candidate& candidate) {
    slots[i] = candidate.slot;
    scores[i] = candidate.score;
    variances[i] = candidate.variance;
    marks[i] = candidate.mark;
  }

  void push(const Candidate& candidate) {
    slots.push_back(candidate.slot);
    scores.push_back(candidate.score);
    variances.push_back(candidate.variance);
    marks.push_back(candidate.mark);
  }

  void erase(size_t i) {
    set(i, {slots.back(), scores.back(), variances.back(), marks.back()});
    each_column([](auto& column) { column.pop_back(); });
  }

  void resize(size_t n) {
    each_column([n](auto& column) { column.resize(n); });
  }
  void reserve(size_t n) {
    each_column([n](auto& column) { column.reserve(n); });
  }
  void clear() {
    each_column([](auto& column) { column.clear(); });
    anchors.fill(kNoSlot);
    swept.fill({});
    excluded.clear();
    used = all_fit = false;
    longest_slate = 0;
    used_up = 0;
  }
  // For a pool that has grown: what its links and sweeps led to was judged by a higher floor.
  void look_again() {
    for (Mark& mark : marks) mark.set_expanded(false);
    swept.fill({});
  }
  void fetch() {
    each_column([](auto& column) { prefetch(column.data(), column.size() * sizeof column[0]); });
  }
  size_t bytes() const { return bytes_of(slots, scores, variances, marks, excluded); }

  void transfer(Archive& archive, size_t extent, size_t n_tastes) {
    archive(slots, scores, variances);
    archive.packed(marks);
    archive(optimism, anchors, due);
    if (archive.version() >= 2) {
      archive(taste_weight, used, idle, longest_slate, filter_key, since, until, used_up, excluded);
      for (Swept& sweep : std::span(swept).first(n_tastes)) archive(sweep);
      archive.require(std::ranges::all_of(excluded, [=](Slot slot) { return slot < extent; }), "an exclusion is wrong");
    }
    archive.require(std::ranges::all_of(anchors, [=](Slot slot) { return slot == kNoSlot || slot < extent; }),
                    "an anchor is wrong");
    each_column([&](auto& column) { archive.require(column.size() == size(), "a pool is ragged"); });
    archive.require(size() <= kMaxRanked, "a pool is too long");
    for (size_t i = 0; archive.reading() && i < size(); ++i)
      archive.require(slots[i] < extent && marks[i].taste() < n_tastes && !std::isnan(scores[i]) && variances[i] >= 0 &&
                          find(slots[i]) == i,
                      "a candidate is wrong");
  }

  Array<Slot> slots;
  Array<float> scores, variances;
  Array<Mark> marks;
  float optimism = 0;      // the scores include this much
  float taste_weight = 1;  // and have this weight on the taste
  // An item that the user clicked, for each taste. Its links lead back to a taste that has lost its candidates.
  std::array<Slot, kMaxTastes> anchors{kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot, kNoSlot};
  uint8_t used = false;       // a slate has been drawn from it
  uint8_t due = 0;            // a bit for each anchor whose links the next slate should follow
  uint8_t idle = 0;           // updates since the last slate, while the user has several pools
  uint8_t longest_slate = 0;  // of those that it has grown for
  uint16_t used_up = 0;       // candidates that are excluded
  uint8_t all_fit = false;    // no candidate has come in or changed without the filter's test
  std::array<Swept, kMaxTastes> swept;
  // The filter of the last slate, if the pool is for one.
  uint64_t filter_key = 0;
  double since = 0, until = 0;
  Array<Slot> excluded;

 private:
  template <class Action>
  void each_column(Action action) {
    action(slots);
    action(scores);
    action(variances);
    action(marks);
  }
};

}  // namespace pyrec
