// An item with its score, as it passes from a source to the policy.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/scratch.h"
#include "simd/kernels.h"

namespace pyrec {

// Three small facts in a byte, which loops and kernels can read many at a time.
class Mark {
 public:
  static constexpr uint8_t kTasteBits = 7;
  static constexpr int kWhole = 16;

  Mark() = default;
  explicit Mark(size_t taste) : bits_(static_cast<uint8_t>(taste & kTasteBits)) {}

  // The taste that the item suits best.
  uint8_t taste() const { return bits_ & kTasteBits; }
  // Whether a search has followed the item's links.
  bool expanded() const { return bits_ & kExpandedBit; }
  void set_expanded(bool value) { bits_ = static_cast<uint8_t>((bits_ & ~kExpandedBit) | (value ? kExpandedBit : 0)); }
  // The share of the score, out of kWhole, that the user's record of the item fixes. It is 0 only if there is none.
  int familiarity() const { return bits_ >> 4; }
  void set_familiarity(int share) { bits_ = static_cast<uint8_t>((bits_ & 15) | share << 4); }

  std::array<uint8_t, 1> pack() const { return {bits_}; }
  static Mark unpack(std::array<uint8_t, 1> packed) {
    Mark mark;
    mark.bits_ = packed[0];
    return mark;
  }

 private:
  static constexpr uint8_t kExpandedBit = 8;
  uint8_t bits_;
};

struct Candidate {
  Slot slot;
  float score;
  float variance;  // of the score's error; 0 when it is exact
  Mark mark;
};

// The n-th highest score, counting from 1, or kBarred if there are fewer.
inline float nth_best(std::span<const Candidate> candidates, size_t n) {
  if (n > candidates.size()) return kBarred;
  Scratch<float, 256> scores(candidates.size());
  std::ranges::transform(candidates, scores.begin(), &Candidate::score);
  if (scores.size() > kMaxRanked) {
    std::ranges::nth_element(scores, scores.begin() + static_cast<ptrdiff_t>(n - 1), std::greater{});
    return scores[n - 1];
  }
  Scratch<uint32_t> best(n);
  kernels().largest(scores.data(), scores.size(), n, best.data());
  return scores[best.back()];
}

// Scores the items with the highest `bounds`, and then those that `slack` more could lift among the best `depth`.
// It calls score(indices, candidates), and leaves out what is barred.
template <class Score>
std::vector<Candidate> best_of(std::span<float> bounds, size_t depth, float slack, Score score) {
  constexpr size_t kSpareLeaders = 6;  // items: some will be barred
  std::vector<Candidate> found;
  found.reserve(bounds.size());
  Scratch<uint32_t, 256> indices(bounds.size());
  const auto add = [&](size_t n) {
    const size_t before = found.size();
    found.resize(before + n);
    score(indices.first(n), found.data() + before);
    for (const uint32_t index : indices.first(n)) bounds[index] = kBarred;
    std::erase_if(found, [](const Candidate& candidate) { return candidate.score == kBarred; });
  };
  size_t n = std::min(depth + kSpareLeaders, bounds.size());
  kernels().largest(bounds.data(), bounds.size(), n, indices.data());
  add(n - std::ranges::remove_if(indices.first(n), [&](uint32_t index) { return bounds[index] == kBarred; }).size());

  const float least = nth_best(found, depth) - slack;
  n = 0;
  for (uint32_t i = 0; i < bounds.size(); ++i) {
    indices[n] = i;
    n += bounds[i] > least;
  }
  if (n) add(n);
  return found;
}

}  // namespace pyrec
