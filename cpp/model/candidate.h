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
  static constexpr uint8_t kQueryBits = 7;
  static constexpr int kWhole = 16;

  Mark() = default;
  explicit Mark(size_t query) : bits_(static_cast<uint8_t>(query & kQueryBits)) {}

  // The query that the item suits best.
  uint8_t query() const { return bits_ & kQueryBits; }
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
  Candidate() = default;
  Candidate(Slot slot, float score, float variance, Mark mark)
      : slot(slot), score(score), variance(variance), mark(mark) {}
  // Field by field. A wider load of fields that were just written stalls until they reach the cache.
  Candidate(const Candidate& other) : Candidate(other.slot, other.score, other.variance, other.mark) {}
  Candidate& operator=(const Candidate& other) {
    slot = other.slot, score = other.score, variance = other.variance, mark = other.mark;
    return *this;
  }

  // For a source that knows nothing of the item's score.
  static Candidate unscored(Slot slot) { return {slot, 0, INFINITY, Mark(0)}; }
  bool is_scored() const { return variance < INFINITY; }

  Slot slot;
  float score;
  float variance;  // of the score's error; 0 when it is exact
  Mark mark;
};

using Candidates = std::vector<Candidate>;

// The n-th highest score, counting from 1, or kBarred if there are fewer.
inline float nth_best(std::span<const Candidate> candidates, size_t n) {
  if (n > candidates.size()) return kBarred;
  if (n == candidates.size()) {
    float least = INFINITY;
    for (const Candidate& candidate : candidates) least = std::min(least, candidate.score);
    return least;
  }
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

}  // namespace pyrec
