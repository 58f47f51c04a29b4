#ifdef PYREC_EMULATE_AVX512  // lets the tests run these kernels on any CPU
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(64)));
using Floats = float __attribute__((vector_size(64)));

#ifdef PYREC_EMULATE_AVX512  // SIMDe lacks these three
template <class Narrow>
inline Ints widen(const Narrow* at) {
  Ints values;
  for (int i = 0; i < 16; ++i) values[i] = at[i];
  return values;
}
inline void narrow(Ints values, int16_t* at) {
  for (int i = 0; i < 16; ++i) at[i] = static_cast<int16_t>(values[i]);
}
#else  // the masked forms, since GCC 12 warns about the plain ones
inline Ints widen(const int8_t* at) {
  return Ints(_mm512_maskz_cvtepi8_epi32(0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(at))));
}
inline Ints widen(const int16_t* at) {
  return Ints(_mm512_maskz_cvtepi16_epi32(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at))));
}
inline void narrow(Ints values, int16_t* at) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(at), _mm512_maskz_cvtepi32_epi16(0xffff, __m512i(values)));
}
#endif
inline uint32_t greater(Ints a, Ints b) { return _mm512_cmpgt_epi32_mask(__m512i(a), __m512i(b)); }
inline uint32_t equal(Ints a, Ints b) { return _mm512_cmpeq_epi32_mask(__m512i(a), __m512i(b)); }

}  // namespace
}  // namespace pyrec

#include "simd/loops.h"

namespace pyrec {
namespace {

template <class Lane>
inline Lane total(__m512i lanes) {
  alignas(64) Lane values[64 / sizeof(Lane)];
  _mm512_storeu_si512(values, lanes);
  Lane sum = 0;
  for (const Lane value : values) sum += value;
  return sum;
}

inline __m512i add_products(__m512i sums, const int16_t* query, const int8_t* code) {
  const __m512i wide = _mm512_cvtepi8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(code)));
  return _mm512_dpwssd_epi32(sums, _mm512_loadu_si512(query), wide);
}

int32_t dot(const int16_t* query, const int8_t* code, size_t width) {
  __m512i sums[4] = {};
  for (size_t at = 0; at < width; at += kBlock)
    for (size_t i = 0; i < 4; ++i) sums[i] = add_products(sums[i], query + at + 32 * i, code + at + 32 * i);
  const __m512i lanes = _mm512_add_epi32(_mm512_add_epi32(sums[0], sums[1]), _mm512_add_epi32(sums[2], sums[3]));
  return static_cast<int32_t>(total<uint32_t>(lanes));
}

// Puts a block's levels in the order of its bits, by transposing 8 rows of 16 bytes.
inline void in_bit_order(const int8_t* levels, __m512i* words) {
  __m128i rows[8], next[8];
  for (size_t i = 0; i < 8; ++i) rows[i] = load<__m128i>(levels + 16 * i);
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      next[2 * i] = _mm_unpacklo_epi8(rows[i], rows[i + 4]);
      next[2 * i + 1] = _mm_unpackhi_epi8(rows[i], rows[i + 4]);
    }
    __builtin_memcpy(rows, next, sizeof rows);
  }
  __builtin_memcpy(words, rows, sizeof rows);
}

// Adds the sums over `kBlocks` blocks from `first` on. The levels stay in registers, and the signs serve as masks.
template <size_t kBlocks>
void add_sums(const int8_t* levels, size_t first, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  __m512i words[2 * kBlocks];
  for (size_t block = 0; block < kBlocks; ++block) in_bit_order(levels + (first + block) * kBlock, words + 2 * block);
  const auto eight_sums = [&](size_t i) {
    const uint8_t* row = table.rows + slots[i < n ? i : 0] * table.stride + 16 * first;
    __m512i bytes = _mm512_set1_epi8(64);
#pragma GCC unroll 6
    for (size_t word = 0; word < 2 * kBlocks; ++word)
      bytes = _mm512_mask_add_epi8(bytes, load<uint64_t>(row + 8 * word), bytes, words[word]);
    return _mm512_sad_epu8(bytes, _mm512_setzero_si512());
  };
  // Four rows share one sum across the lanes, in 16 bits each.
  const auto four_rows = [&](size_t at) {
    const uint64_t packed = total<uint64_t>(eight_sums(at) | eight_sums(at + 1) << 16 | eight_sums(at + 2) << 32 |
                                            eight_sums(at + 3) << 48);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i)
      if (at + i < n) sums[at + i] = (first ? sums[at + i] : 0) + static_cast<uint16_t>(packed >> 16 * i) - 64 * 64;
  };
  over_rows(table, slots, n, [&](size_t i, const uint8_t*) {
    if (i % 4 == 0) four_rows(i);
  });
}

void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  size_t block = 0;
  for (; block + 3 <= table.width / kBlock; block += 3) add_sums<3>(levels, block, table, slots, n, sums);
  for (; block < table.width / kBlock; ++block) add_sums<1>(levels, block, table, slots, n, sums);
}

}  // namespace

const Kernels kAvx512Kernels{"avx512", dot, sign_sums, coarsen, move, find, matching, largest, smallest, contenders};

}  // namespace pyrec
