// A user's best candidates, with estimated scores. It is the state from which their search resumes.
#pragma once

#include <algorithm>
#include <array>

#include "base/pages.h"
#include "io/archive.h"
#include "model/candidate.h"
#include "simd/kernels.h"

namespace pyrec {

// In no order. A column for each field keeps the scans vectorised.
struct Pool {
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
    used = false;
  }
  void fetch() {
    each_column([](auto& column) { prefetch(column.data(), column.size() * sizeof column[0]); });
  }
  size_t bytes() const { return bytes_of(slots, scores, variances, marks); }

  void transfer(Archive& archive, size_t extent, size_t n_tastes) {
    archive(slots, scores, variances);
    archive.packed(marks);
    archive(optimism, anchors, due);
    if (archive.version() >= 2) archive(taste_weight, used);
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
  uint8_t used = false;  // a slate has been drawn from it
  uint8_t due = 0;       // a bit for each anchor whose links the next slate should follow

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
