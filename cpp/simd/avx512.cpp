#ifdef PYREC_EMULATE_AVX512  // lets the tests run these kernels on any CPU
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(64)));
using Floats = float __attribute__((vector_size(64)));
using Bytes = uint8_t __attribute__((vector_size(64)));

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
inline Bytes look_up(Bytes table, Bytes places) { return Bytes(_mm512_shuffle_epi8(__m512i(table), __m512i(places))); }
inline uint32_t greater(Ints a, Ints b) { return _mm512_cmpgt_epi32_mask(__m512i(a), __m512i(b)); }
inline uint32_t equal(Ints a, Ints b) { return _mm512_cmpeq_epi32_mask(__m512i(a), __m512i(b)); }

inline size_t pack(Ints values, uint32_t bits, void* at) {
  _mm512_storeu_si512(at, _mm512_maskz_compress_epi32(static_cast<uint16_t>(bits), __m512i(values)));
  return static_cast<size_t>(__builtin_popcount(bits));
}

}  // namespace
}  // namespace pyrec

#include "simd/loops.h"

namespace pyrec {
namespace {

// The sum of the four 128-bit parts, in 32-bit lanes.
inline __m128i add_quarters(__m512i lanes) {
  const __m256i half =
      _mm256_add_epi32(_mm512_maskz_extracti64x4_epi64(15, lanes, 0), _mm512_maskz_extracti64x4_epi64(15, lanes, 1));
  return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}

inline int32_t total(__m128i lanes) {
  lanes = _mm_add_epi32(lanes, _mm_shuffle_epi32(lanes, 0x4e));
  return _mm_cvtsi128_si32(_mm_add_epi32(lanes, _mm_shuffle_epi32(lanes, 0xb1)));
}

// Two vectors' lanes in turn, with half as many of each.
inline __m512i interleaved_sums(__m512i a, __m512i b) {
  return _mm512_add_epi32(_mm512_maskz_unpacklo_epi32(0xffff, a, b), _mm512_maskz_unpackhi_epi32(0xffff, a, b));
}

template <size_t kCount>
inline void multiply(const int16_t* queries, const int8_t* code, size_t width, int32_t* products) {
  constexpr size_t kChains = kCount > 2 ? 1 : 4 / kCount;  // for each query, so that no sum waits for itself
  __m512i sums[4] = {};
  for (size_t block = 0; block < width; block += kBlock) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const size_t at = block + 32 * i;
      const __m512i wide = _mm512_cvtepi8_epi16(load<__m256i>(code + at));
#pragma GCC unroll 4
      for (size_t q = 0; q < kCount; ++q) {
        __m512i& sum = sums[q + i % kChains * kCount];
        sum = _mm512_dpwssd_epi32(sum, wide, load<__m512i>(queries + q * width + at));
      }
    }
  }
  if (kCount <= 2) sums[0] = _mm512_add_epi32(sums[0], sums[2]), sums[1] = _mm512_add_epi32(sums[1], sums[3]);
  if (kCount == 1) return void(*products = total(add_quarters(_mm512_add_epi32(sums[0], sums[1]))));
  store(products,
        add_quarters(interleaved_sums(interleaved_sums(sums[0], sums[2]), interleaved_sums(sums[1], sums[3]))));
}

// Puts a block's levels in the order of its bits, by transposing 8 rows of 16 bytes: first by pairs, then within them.
inline void in_bit_order(const int8_t* levels, __m512i* words) {
  alignas(64) static constexpr int16_t kPairs[] = {0, 8,  16, 24, 32, 40, 48, 56, 1, 9,  17, 25, 33, 41, 49, 57,
                                                   2, 10, 18, 26, 34, 42, 50, 58, 3, 11, 19, 27, 35, 43, 51, 59};
  const __m512i apart = _mm512_set4_epi32(0x0f0d0b09, 0x07050301, 0x0e0c0a08, 0x06040200);
  for (int16_t half = 0; half < 2; ++half) {
    const __m512i pairs = _mm512_add_epi16(load<__m512i>(kPairs), _mm512_set1_epi16(static_cast<int16_t>(4 * half)));
    words[half] =
        _mm512_shuffle_epi8(_mm512_permutex2var_epi16(load<__m512i>(levels), pairs, load<__m512i>(levels + 64)), apart);
  }
}

// The signs serve as masks. A byte can hold the sum of eight blocks, and 16 bits that of their bytes.
void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  constexpr size_t kWordsTogether = 16;
  __m512i words[kMaxDimension / 64];
  const size_t n_words = table.width / 64;
  for (size_t word = 0; word < n_words; word += 2) in_bit_order(levels + 64 * word, words + word);
  over_fours(table, slots, n, sums, [&](const uint8_t* const* rows) {
    FourInts totals = {};
    for (size_t word = 0; word < n_words;) {
      const __m512i middle = _mm512_set1_epi8(-128);
      __m512i bytes[] = {middle, middle, middle, middle};
      for (const size_t end = lower(word + kWordsTogether, n_words); word < end; word += 2)
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i)
          bytes[i % 4] = _mm512_mask_add_epi8(bytes[i % 4], load<uint64_t>(rows[i % 4] + 8 * (word + i / 4)),
                                              bytes[i % 4], words[word + i / 4]);
      const auto eights = [&](size_t i) { return _mm512_sad_epu8(bytes[i], _mm512_setzero_si512()); };
      const __m128i pair = add_quarters(eights(0) | eights(1) << 16 | eights(2) << 32 | eights(3) << 48);
      totals += FourInts(_mm_cvtepu16_epi32(_mm_add_epi32(pair, _mm_unpackhi_epi64(pair, pair)))) - 64 * 128;
    }
    return totals;
  });
}

}  // namespace

const Kernels kAvx512Kernels = kernels_of("avx512");

}  // namespace pyrec
