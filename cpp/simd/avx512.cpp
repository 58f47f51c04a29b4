#ifdef PYREC_EMULATE_AVX512  // lets the tests run these kernels on any CPU
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

#include "simd/loops.h"

namespace pyrec {
namespace {

inline int32_t total(__m512i lanes) {
  alignas(64) uint32_t values[16];
  _mm512_storeu_si512(values, lanes);
  uint32_t sum = 0;
  for (const uint32_t value : values) sum += value;
  return static_cast<int32_t>(sum);
}

inline __m512i add_products(__m512i sums, const int16_t* query, const int8_t* code) {
  const __m512i wide = _mm512_cvtepi8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(code)));
  return _mm512_dpwssd_epi32(sums, _mm512_loadu_si512(query), wide);
}

int32_t dot(const int16_t* query, const int8_t* code, size_t width) {
  __m512i sums[4] = {};
  for (size_t at = 0; at < width; at += kBlock)
    for (size_t i = 0; i < 4; ++i) sums[i] = add_products(sums[i], query + at + 32 * i, code + at + 32 * i);
  return total(_mm512_add_epi32(_mm512_add_epi32(sums[0], sums[1]), _mm512_add_epi32(sums[2], sums[3])));
}

void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  constexpr int64_t kOnes = 0x0101010101010101;
  const __m512i low = _mm512_set_epi64(8 * kOnes, 8 * kOnes, 4 * kOnes, 4 * kOnes, 2 * kOnes, 2 * kOnes, kOnes, kOnes);
  const __m512i high = _mm512_slli_epi16(low, 4);
  over_rows(table, slots, n, sums, [&](const uint8_t* row) {
    __m512i lanes = _mm512_setzero_si512();
    for (size_t at = 0; at < table.width; at += kBlock, row += 16) {
      const __m512i bits = _mm512_maskz_broadcast_i32x4(0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(row)));
      __m512i bytes = _mm512_maskz_mov_epi8(_mm512_test_epi8_mask(bits, low), _mm512_loadu_si512(levels + at));
      bytes =
          _mm512_mask_add_epi8(bytes, _mm512_test_epi8_mask(bits, high), bytes, _mm512_loadu_si512(levels + at + 64));
      lanes = _mm512_dpbusd_epi32(lanes, _mm512_set1_epi8(1), bytes);
    }
    return total(lanes);
  });
}

}  // namespace

const Kernels kAvx512Kernels{"avx512", dot, sign_sums, coarsen, move, find, largest, smallest, contenders};

}  // namespace pyrec
