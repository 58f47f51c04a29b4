// Kernels that the compiler vectorises well. Each instruction set includes its own copy.
//
// They have internal linkage and use no library templates: the linker could otherwise keep an AVX-512 copy of a shared
// function for every caller. Sums run in fixed lanes, so that they round alike at every vector length.
#pragma once

#include "basics.h"
#include "simd/kernels.h"

namespace pyrec {
namespace {

constexpr size_t kLanes = 32;
constexpr size_t kPrefetchAhead = 24;

// Rounds to the nearest integer without a library call.
inline int32_t nearest(float value) {
  constexpr float kShift = 12582912.0f;
  return __builtin_bit_cast(int32_t, value + kShift) - __builtin_bit_cast(int32_t, kShift);
}

inline int32_t within(int32_t value, int32_t limit) {
  value = value < -limit ? -limit : value;
  return value > limit ? limit : value;
}

inline float length(const float* __restrict values, size_t width) {
  float lanes[kLanes] = {};
  for (size_t at = 0; at < width; at += kLanes)
    for (size_t i = 0; i < kLanes; ++i) lanes[i] += values[at + i] * values[at + i];
  for (size_t i = 0; i < 8; ++i) lanes[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24]);
  for (size_t i = 0; i < 4; ++i) lanes[i] += lanes[i + 4];
  return __builtin_sqrtf((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
}

// Calls `sum(row)` for each slot's signs, fetching rows well ahead of their use.
template <class Sum>
inline void over_rows(SignTable table, const uint32_t* slots, size_t n, int32_t* sums, Sum sum) {
  const auto fetch = [&](size_t i) {
    const uint8_t* row = table.rows + slots[i] * table.stride;
    __builtin_prefetch(row);
    for (size_t at = 64; at < table.stride; at += 64) __builtin_prefetch(row + at);
  };
  for (size_t i = 0; i < n && i < kPrefetchAhead; ++i) fetch(i);
  for (size_t i = 0; i < n; ++i) {
    if (i + kPrefetchAhead < n) fetch(i + kPrefetchAhead);
    sums[i] = sum(table.rows + slots[i] * table.stride);
  }
}

int32_t coarsen(const int16_t* __restrict values, size_t width, float step, int8_t* __restrict levels) {
  const float scale = 1 / step;
  int32_t total = 0;
  for (size_t i = 0; i < width; ++i) {
    const int32_t level = within(nearest(values[i] * scale), kMaxLevel);
    levels[i] = static_cast<int8_t>(level);
    total += level;
  }
  return total;
}

float move(int16_t* __restrict query, const int8_t* const* codes, const float* weights, size_t n, size_t width,
           int16_t* __restrict change) {
  alignas(64) float moved[kMaxDimension];
  for (size_t i = 0; i < width; ++i) moved[i] = query[i];
  for (size_t row = 0; row < n; ++row) {
    const int8_t* __restrict code = codes[row];
    const float weight = weights[row] * kUnit;
    for (size_t i = 0; i < width; ++i) moved[i] += weight * code[i];
  }
  const float moved_length = length(moved, width);
  if (!(moved_length > 1 && moved_length < 1e18f)) return 0;  // the steps cancelled the query: keep it
  const float scale = (kUnit - 1) / moved_length;
  for (size_t i = 0; i < width; ++i) {
    const int32_t value = nearest(moved[i] * scale), step = within(value - query[i], 32767);
    query[i] = static_cast<int16_t>(value);
    change[i] = static_cast<int16_t>(step);
    moved[i] = static_cast<float>(step);
  }
  return length(moved, width) / kUnit;
}

size_t find(const uint32_t* values, size_t n, uint32_t value) {
  uint32_t found = 0;
  for (uint32_t i = 0; i < static_cast<uint32_t>(n); ++i) found |= values[i] == value ? i + 1 : 0;
  return found ? found - 1 : n;
}

// A value and its index in one positive integer, so that a plain maximum finds both. Ties go to the lower index.
inline uint32_t ranked(float value, uint32_t index) {
  value = value > -500 ? value : -500;
  value = value < 500 ? value : 500;
  return static_cast<uint32_t>(static_cast<int32_t>((value + 512) * 1024)) << 12 | (kMaxRanked - 1 - index);
}

inline uint32_t index_of(uint32_t key) { return kMaxRanked - 1 - key % kMaxRanked; }

void largest(const float* values, size_t n, size_t m, uint32_t* indices) {
  // Keys are dealt into columns. Taking the best rescans one column and the columns' maxima, not every key.
  constexpr size_t kColumns = 16;
  alignas(64) uint32_t keys[kMaxRanked], tops[kColumns] = {};
  const size_t padded = (n + kColumns - 1) / kColumns * kColumns;
  for (uint32_t i = 0; i < static_cast<uint32_t>(n); ++i) keys[i] = ranked(values[i], i);
  for (size_t i = n; i < padded; ++i) keys[i] = 0;
  for (size_t at = 0; at < padded; at += kColumns)
#pragma GCC unroll 1
    for (size_t i = 0; i < kColumns; ++i) tops[i] = keys[at + i] > tops[i] ? keys[at + i] : tops[i];
  for (size_t taken = 0; taken < m; ++taken) {
    uint32_t best = 0, next = 0;
    for (const uint32_t top : tops) best = top > best ? top : best;
    const uint32_t index = indices[taken] = index_of(best);
    keys[index] = 0;
    for (size_t i = index % kColumns; i < padded; i += kColumns) next = keys[i] > next ? keys[i] : next;
    tops[index % kColumns] = next;
  }
}

size_t smallest(const float* values, size_t n) {
  uint32_t least = ~0u;
  for (uint32_t i = 0; i < static_cast<uint32_t>(n); ++i) {
    const uint32_t key = ranked(values[i], i);
    least = key < least ? key : least;
  }
  return index_of(least);
}

size_t contenders(const float* __restrict scores, const float* __restrict variances, size_t n, float reach, float bar,
                  uint32_t* __restrict indices) {
  alignas(64) uint8_t passes[kMaxRanked + 8];
  for (size_t i = 0; i < n; ++i) {
    const float gap = bar - scores[i];
    passes[i] = (variances[i] > 0) & (gap * __builtin_fabsf(gap) < reach * reach * variances[i]);
  }
  __builtin_memset(passes + n, 0, 8);
  size_t count = 0;
  for (size_t at = 0; at < n; at += 8) {
    uint64_t eight;
    __builtin_memcpy(&eight, passes + at, 8);
    for (; eight; eight &= eight - 1) indices[count++] = static_cast<uint32_t>(at + __builtin_ctzll(eight) / 8);
  }
  return count;
}

}  // namespace
}  // namespace pyrec
