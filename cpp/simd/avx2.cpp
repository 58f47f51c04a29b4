#include <immintrin.h>

#include <cstddef>
#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));
using Bytes = uint8_t __attribute__((vector_size(32)));

inline __m128i load16(const void* at) { return _mm_loadu_si128(static_cast<const __m128i*>(at)); }
inline __m256i load32(const void* at) { return _mm256_loadu_si256(static_cast<const __m256i*>(at)); }

inline Ints widen(const int8_t* at) {
  return Ints(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(at))));
}
inline Ints widen(const int16_t* at) { return Ints(_mm256_cvtepi16_epi32(load16(at))); }
inline void narrow(Ints values, int16_t* at) {
  const __m128i low = _mm256_castsi256_si128(__m256i(values)), high = _mm256_extracti128_si256(__m256i(values), 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(at), _mm_packs_epi32(low, high));
}
inline Bytes look_up(Bytes table, Bytes places) { return Bytes(_mm256_shuffle_epi8(__m256i(table), __m256i(places))); }
inline uint32_t greater(Ints a, Ints b) { return static_cast<uint32_t>(_mm256_movemask_ps(__m256(a > b))); }
inline uint32_t equal(Ints a, Ints b) { return static_cast<uint32_t>(_mm256_movemask_ps(__m256(a == b))); }

// For each set of eight bits, a byte with the number of each set bit, and how many there are.
struct Packings {
  constexpr Packings() {
    for (uint32_t bits = 0; bits < 256; ++bits)
      for (int8_t lane = 0; lane < 8; ++lane)
        if (bits >> lane & 1) lanes[bits][counts[bits]++] = lane;
  }
  int8_t lanes[256][8] = {};
  uint8_t counts[256] = {};
};
constexpr Packings kPackings;

inline size_t pack(Ints values, uint32_t bits, void* at) {
  const __m256i order = __m256i(widen(kPackings.lanes[bits]));
  _mm256_storeu_si256(static_cast<__m256i*>(at), _mm256_permutevar8x32_epi32(__m256i(values), order));
  return kPackings.counts[bits];
}

}  // namespace
}  // namespace pyrec

#include "simd/loops.h"

namespace pyrec {
namespace {

inline int32_t total(__m256i lanes) {
  __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
  return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1)));
}

template <size_t kCount>
inline void multiply(const int16_t* queries, const int8_t* code, size_t width, int32_t* products) {
  __m256i sums[4] = {};
  for (size_t block = 0; block < width; block += kBlock) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kBlock; i += 16) {
      const __m256i wide = _mm256_cvtepi8_epi16(load16(code + block + i));
#pragma GCC unroll 4
      for (size_t q = 0; q < kCount; ++q)
        sums[q] = _mm256_add_epi32(sums[q], _mm256_madd_epi16(load32(queries + q * width + block + i), wide));
    }
  }
  if (kCount == 1) return void(*products = total(sums[0]));
  const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
  store(products, _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

inline __m256i plane_bits(size_t pair) {
  return _mm256_set_m128i(_mm_set1_epi8(static_cast<char>(2 << 2 * pair)),
                          _mm_set1_epi8(static_cast<char>(1 << 2 * pair)));
}

// A byte can hold the sum of four blocks, and 16 bits that of their bytes.
void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  constexpr size_t kBlocksTogether = 4;
  // `sign` negates where the top bit is the one tested, so that plane is negated beforehand.
  __m256i planes[kMaxDimension / 32];
  for (size_t i = 0; i < table.width / 32; ++i)
    planes[i] = _mm256_sign_epi8(load32(levels + 32 * i), plane_bits(i % 4));
  const size_t n_blocks = table.width / kBlock;
  over_fours(table, slots, n, sums, [&](const uint8_t* const* rows) {
    FourInts totals = {};
    for (size_t block = 0; block < n_blocks;) {
      const __m256i middle = _mm256_set1_epi8(-128);
      __m256i bytes[] = {middle, middle, middle, middle};
      for (const size_t end = lower(block + kBlocksTogether, n_blocks); block < end; ++block) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) {
          const __m256i bits = _mm256_broadcastsi128_si256(load16(rows[i] + 16 * block));
#pragma GCC unroll 4
          for (size_t pair = 0; pair < 4; ++pair)
            bytes[i] = _mm256_add_epi8(bytes[i], _mm256_sign_epi8(planes[4 * block + pair], bits & plane_bits(pair)));
        }
      }
      const auto eights = [&](size_t i) { return _mm256_sad_epu8(bytes[i], _mm256_setzero_si256()); };
      const __m256i lanes = eights(0) | eights(1) << 16 | eights(2) << 32 | eights(3) << 48;
      const __m128i pair = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
      totals += FourInts(_mm_cvtepu16_epi32(_mm_add_epi32(pair, _mm_unpackhi_epi64(pair, pair)))) - 32 * 128;
    }
    return totals;
  });
}

}  // namespace

const Kernels kAvx2Kernels = kernels_of("avx2");

}  // namespace pyrec
