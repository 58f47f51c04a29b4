#include <cstddef>
#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(16)));

template <class Narrow>
inline Ints widen(const Narrow* at) {
  return Ints{at[0], at[1], at[2], at[3]};
}
inline void narrow(Ints values, int16_t* at) {
  for (int i = 0; i < 4; ++i) at[i] = static_cast<int16_t>(values[i]);
}
inline uint32_t bits_of(Ints lanes) {
  lanes &= Ints{1, 2, 4, 8};
  return static_cast<uint32_t>(lanes[0] | lanes[1] | lanes[2] | lanes[3]);
}
inline Bytes look_up(Bytes table, Bytes places) {
  Bytes values;
  for (int i = 0; i < 16; ++i) values[i] = table[places[i]];
  return values;
}
inline uint32_t greater(Ints a, Ints b) { return bits_of(a > b); }
inline uint32_t equal(Ints a, Ints b) { return bits_of(a == b); }

inline size_t pack(Ints values, uint32_t bits, void* at) {
  size_t count = 0;
  for (int i = 0; i < 4; ++i) {
    static_cast<int32_t*>(at)[count] = values[i];
    count += bits >> i & 1;
  }
  return count;
}

}  // namespace
}  // namespace pyrec

#include "simd/loops.h"

namespace pyrec {
namespace {

inline int32_t product_of(const int16_t* query, const int8_t* code, size_t width) {
  uint32_t sum = 0;  // wraps, as the vector instructions do
  for (size_t i = 0; i < width; ++i) sum += static_cast<uint32_t>(query[i] * code[i]);
  return static_cast<int32_t>(sum);
}

template <size_t kCount>
inline void multiply(const int16_t* queries, const int8_t* code, size_t width, int32_t* products) {
  for (size_t q = 0; q < kCount; ++q) products[q] = product_of(queries + q * width, code, width);
}

void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  for (size_t place = 0; place < n; ++place) {
    const uint8_t* row = table.rows + slots[place] * table.stride;
    using Bytes = int8_t __attribute__((vector_size(16)));
    int32_t sum = 0;
    for (size_t at = 0; at < table.width; at += kBlock, row += 16) {
      Bytes bits, lanes = {};
      __builtin_memcpy(&bits, row, 16);
      for (int bit = 0; bit < 8; ++bit) {
        Bytes plane;
        __builtin_memcpy(&plane, levels + at + 16 * bit, 16);
        const auto mask = static_cast<int8_t>(1 << bit);
        lanes += plane & ((bits & mask) != 0);
      }
      for (int i = 0; i < 16; ++i) sum += lanes[i];
    }
    sums[place] = sum;
  }
}

}  // namespace

const Kernels kPortableKernels = kernels_of("portable");

}  // namespace pyrec
