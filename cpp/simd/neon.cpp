#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(16)));

inline Ints widen(const int16_t* at) { return vmovl_s16(vld1_s16(at)); }
inline Ints widen(const int8_t* at) {
  uint32_t four;
  __builtin_memcpy(&four, at, 4);
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(four))));
}
inline void narrow(Ints values, int16_t* at) { vst1_s16(at, vmovn_s32(values)); }
inline Bytes look_up(Bytes table, Bytes places) { return vqtbl1q_u8(table, places); }
inline uint32_t greater(Ints a, Ints b) { return static_cast<uint32_t>(vaddvq_s32((a > b) & Ints{1, 2, 4, 8})); }
inline uint32_t equal(Ints a, Ints b) { return static_cast<uint32_t>(vaddvq_s32((a == b) & Ints{1, 2, 4, 8})); }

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
  int32x4_t sums[4] = {};
  for (size_t at = 0; at < width; at += 16) {
    const int8x16_t bytes = vld1q_s8(code + at);
    const int16x8_t low = vmovl_s8(vget_low_s8(bytes)), high = vmovl_high_s8(bytes);
    const int16x8_t first = vld1q_s16(query + at), second = vld1q_s16(query + at + 8);
    sums[0] = vmlal_s16(sums[0], vget_low_s16(low), vget_low_s16(first));
    sums[1] = vmlal_high_s16(sums[1], low, first);
    sums[2] = vmlal_s16(sums[2], vget_low_s16(high), vget_low_s16(second));
    sums[3] = vmlal_high_s16(sums[3], high, second);
  }
  return vaddvq_s32(vaddq_s32(vaddq_s32(sums[0], sums[1]), vaddq_s32(sums[2], sums[3])));
}

template <size_t kCount>
inline void multiply(const int16_t* queries, const int8_t* code, size_t width, int32_t* products) {
  for (size_t q = 0; q < kCount; ++q) products[q] = product_of(queries + q * width, code, width);
}

void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  for (size_t i = 0; i < n; ++i) {
    const uint8_t* row = table.rows + slots[i] * table.stride;
    int16x8_t lanes = vdupq_n_s16(0);
    for (size_t at = 0; at < table.width; at += kBlock, row += 16) {
      const uint8x16_t bits = vld1q_u8(row);
      int8x16_t bytes = vdupq_n_s8(0);
      for (int bit = 0; bit < 8; ++bit) {
        const int8x16_t set = vreinterpretq_s8_u8(vtstq_u8(bits, vdupq_n_u8(static_cast<uint8_t>(1 << bit))));
        bytes = vaddq_s8(bytes, vandq_s8(set, vld1q_s8(levels + at + 16 * bit)));
      }
      lanes = vpadalq_s8(lanes, bytes);
    }
    sums[i] = vaddlvq_s16(lanes);
  }
}

}  // namespace

const Kernels kNeonKernels = kernels_of("neon");

}  // namespace pyrec
