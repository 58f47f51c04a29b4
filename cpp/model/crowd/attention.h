// How likely each place of a slate is to be looked at: the position-based model (Craswell et al. 2008).
//
//   attention(p) = (clicks at p + a) / (those expected with full attention + a / prior(p))
//
// The prior continues from the place above. The curve is then made to fall, by isotonic regression.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "io/archive.h"

namespace pyrec {

class Attention {
 public:
  // The first places have a bin each, and the later ones four to an octave.
  static constexpr size_t kOwnBins = 16, kBins = 48;
  using Curve = std::array<float, kBins>;

  static size_t bin_of(size_t place) {
    if (place < kOwnBins) return place;
    const size_t octave = std::bit_width(place / kOwnBins) - 1;
    return std::min(kOwnBins + 4 * octave + (place >> (octave + 2)) % 4, kBins - 1);
  }

  void count(size_t place, float clicks, float expected) {
    clicks_[bin_of(place)] += clicks;
    expected_[bin_of(place)] += expected;
  }
  void fade(float left);
  bool is_used() const { return std::ranges::max(expected_) > 0; }
  // Its first place has about 1, unless this surface is clicked less than the others.
  Curve curve() const;

  void transfer(Archive& archive);

 private:
  Curve clicks_{}, expected_{};
};

}  // namespace pyrec
