#include <immintrin.h>

#include <cstdint>

namespace pyrec {
namespace {

using Ints = int32_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));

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
inline uint32_t greater(Ints a, Ints b) { return static_cast<uint32_t>(_mm256_movemask_ps(__m256(a > b))); }
inline uint32_t equal(Ints a, Ints b) { return static_cast<uint32_t>(_mm256_movemask_ps(__m256(a == b))); }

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

int32_t dot(const int16_t* query, const int8_t* code, size_t width) {
  __m256i sum = _mm256_setzero_si256();
  for (size_t at = 0; at < width; at += kBlock)
    for (size_t i = at; i < at + kBlock; i += 16)
      sum = _mm256_add_epi32(sum, _mm256_madd_epi16(load32(query + i), _mm256_cvtepi8_epi16(load16(code + i))));
  return total(sum);
}

inline __m256i plane_bits(size_t pair) {
  return _mm256_set_m128i(_mm_set1_epi8(static_cast<char>(2 << 2 * pair)),
                          _mm_set1_epi8(static_cast<char>(1 << 2 * pair)));
}

// Sums `kBlocks` blocks in bytes, which four blocks cannot overflow.
template <size_t kBlocks>
inline __m256i block_sums(const __m256i* levels, const uint8_t* row) {
  __m256i bytes = _mm256_set1_epi8(-128);
  for (size_t block = 0; block < kBlocks; ++block) {
    const __m256i bits = _mm256_broadcastsi128_si256(load16(row + 16 * block));
    for (size_t pair = 0; pair < 4; ++pair)
      bytes =
          _mm256_add_epi8(bytes, _mm256_sign_epi8(levels[4 * block + pair], _mm256_and_si256(bits, plane_bits(pair))));
  }
  return _mm256_sub_epi64(_mm256_sad_epu8(bytes, _mm256_setzero_si256()), _mm256_set1_epi64x(8 * 128));
}

template <size_t kBlocks>
void sum_in_groups(const __m256i* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  over_rows(table, slots, n, [&](size_t i, const uint8_t* row) {
    __m256i lanes = block_sums<kBlocks>(levels, row);
    for (size_t block = kBlocks; block < table.width / kBlock; block += kBlocks)
      lanes = _mm256_add_epi64(lanes, block_sums<kBlocks>(levels + 4 * block, row + 16 * block));
    const __m128i half = _mm_add_epi64(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    sums[i] = _mm_cvtsi128_si32(_mm_add_epi64(half, _mm_unpackhi_epi64(half, half)));
  });
}

void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums) {
  // `sign` negates where the top bit is the one tested, so that plane is negated beforehand.
  __m256i prepared[kMaxDimension / 32];
  for (size_t i = 0; i < table.width / 32; ++i)
    prepared[i] = _mm256_sign_epi8(load32(levels + 32 * i), plane_bits(i % 4));
  const size_t blocks = table.width / kBlock;
  if (blocks % 3 == 0) return sum_in_groups<3>(prepared, table, slots, n, sums);
  if (blocks % 2 == 0) return sum_in_groups<2>(prepared, table, slots, n, sums);
  sum_in_groups<1>(prepared, table, slots, n, sums);
}

}  // namespace

const Kernels kAvx2Kernels{"avx2", dot, sign_sums, coarsen, move, find, matching, largest, smallest, contenders};

}  // namespace pyrec
