// Seeded draws that are the same on every platform.
#pragma once

#include <vector>

#include "base/basics.h"

namespace pyrec::test {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  uint64_t bits() { return mix(state_++); }
  size_t below(size_t n) { return bits() % n; }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-23f - 1; }  // from -1 to 1

  template <class T>
  std::vector<T> integers(size_t n, int least, int most) {
    std::vector<T> values(n);
    for (T& value : values) value = static_cast<T>(between(least, most));
    return values;
  }

  std::vector<float> floats(size_t n, float limit = 1) {
    std::vector<float> values(n);
    for (float& value : values) value = limit * uniform();
    return values;
  }

 private:
  uint64_t state_;
};

}  // namespace pyrec::test
