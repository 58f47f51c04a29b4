// Kernels written once over GCC's vector types. Each instruction set includes its own copy, after it has defined
// `Ints`, `Floats`, `widen` (from int8 and int16), `narrow` (to int16), `greater` and `equal` (a bit a lane).
//
// They have internal linkage and use no library templates: the linker could otherwise keep an AVX-512 copy of a shared
// function for every caller. Sums run in fixed lanes, so that they round alike at every vector length.
#pragma once

#include "basics.h"
#include "simd/kernels.h"

namespace pyrec {
namespace {

constexpr size_t kVector = sizeof(Ints) / 4, kLanes = 32;
constexpr size_t kPrefetchAhead = 24;

template <class Vector>
inline Vector load(const void* at) {
  Vector vector;
  __builtin_memcpy(&vector, at, sizeof vector);
  return vector;
}

template <class Vector>
inline void store(void* at, Vector vector) {
  __builtin_memcpy(at, &vector, sizeof vector);
}

template <class Vector>
inline Vector higher(Vector a, Vector b) {
  return a > b ? a : b;
}

template <class Vector>
inline Vector lower(Vector a, Vector b) {
  return a < b ? a : b;
}

inline Floats as_floats(Ints values) { return __builtin_convertvector(values, Floats); }

// Rounds to the nearest integer without a library call.
inline int32_t nearest(float value) {
  constexpr float kShift = 12582912.0f;
  return __builtin_bit_cast(int32_t, value + kShift) - __builtin_bit_cast(int32_t, kShift);
}

inline Ints nearest(Floats values) {
  constexpr float kShift = 12582912.0f;
  return __builtin_bit_cast(Ints, values + kShift) - __builtin_bit_cast(int32_t, kShift);
}

// The length of the vector whose pieces `piece(at)` gives.
template <class Piece>
inline float length(size_t width, Piece piece) {
  Floats squares[kLanes / kVector] = {};
  for (size_t at = 0; at < width; at += kLanes)
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / kVector; ++i) {
      const Floats values = piece(at + i * kVector);
      squares[i] += values * values;
    }
  float lanes[kLanes];
  __builtin_memcpy(lanes, squares, sizeof lanes);
  for (size_t i = 0; i < 8; ++i) lanes[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24]);
  for (size_t i = 0; i < 4; ++i) lanes[i] += lanes[i + 4];
  return __builtin_sqrtf((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
}

// Calls `visit(i, row)` for each slot's signs, fetching rows well ahead of their use.
template <class Visit>
inline void over_rows(SignTable table, const uint32_t* slots, size_t n, Visit visit) {
  const auto fetch = [&](size_t i) {
    prefetch(table.rows + slots[i] * table.stride, table.stride);
  };
  for (size_t i = 0; i < n && i < kPrefetchAhead; ++i) fetch(i);
  for (size_t i = 0; i < n; ++i) {
    if (i + kPrefetchAhead < n) fetch(i + kPrefetchAhead);
    visit(i, table.rows + slots[i] * table.stride);
  }
}

int32_t coarsen(const int16_t* __restrict values, size_t width, float step, int8_t* __restrict levels) {
  const float scale = 1 / step;
  int32_t total = 0;
  for (size_t i = 0; i < width; ++i) {
    const int32_t level = lower(higher(nearest(values[i] * scale), -kMaxLevel), kMaxLevel);
    levels[i] = static_cast<int8_t>(level);
    total += level;
  }
  return total;
}

float move(int16_t* query, const int8_t* const* codes, const float* weights, size_t n, size_t width, int16_t* change) {
  constexpr size_t kTogether = 8;  // vectors that stay in registers while the rows go by
  alignas(64) float moved[kMaxDimension];
  for (size_t at = 0; at < width; at += kTogether * kVector) {
    Floats sums[kTogether];
#pragma GCC unroll 8
    for (size_t i = 0; i < kTogether; ++i) sums[i] = as_floats(widen(query + at + i * kVector));
    for (size_t row = 0; row < n; ++row)
#pragma GCC unroll 8
      for (size_t i = 0; i < kTogether; ++i)
        sums[i] += weights[row] * kUnit * as_floats(widen(codes[row] + at + i * kVector));
#pragma GCC unroll 8
    for (size_t i = 0; i < kTogether; ++i) store(moved + at + i * kVector, sums[i]);
  }
  const float moved_length = length(width, [&](size_t at) { return load<Floats>(moved + at); });
  if (!(moved_length > 1 && moved_length < 1e18f)) return 0;  // the steps cancelled the query: keep it
  const float scale = (kUnit - 1) / moved_length;
  const auto write = [&](size_t at) {
    const Ints value = nearest(load<Floats>(moved + at) * scale);
    const Ints step = lower(higher(value - widen(query + at), Ints{} - 32767), Ints{} + 32767);
    narrow(value, query + at);
    narrow(step, change + at);
    return as_floats(step);
  };
  return length(width, write) / kUnit;
}

// Calls `action(at)` for vectors that cover [0, n), where n >= kVector. The last steps back to fit.
template <class Action>
inline void over_vectors(size_t n, Action action) {
  size_t at = 0;
  for (; at + kVector <= n; at += kVector) action(at);
  if (at < n) action(n - kVector);
}

// Calls `take(i)` in order for each i below n that passes. `test(at)` gives a bit for each lane of a vector.
template <class Test, class Take>
inline void over_passing(size_t n, Test test, Take take) {
  // Whole words of bits make for fewer mispredicted branches.
  for (size_t start = 0; start < n; start += 64) {
    uint64_t bits = 0;
    size_t at = start;
    for (; at + kVector <= n && at < start + 64; at += kVector) bits |= uint64_t{test(at)} << (at - start);
    if (at < n && at < start + 64) bits |= uint64_t{test(n - kVector)} >> (at + kVector - n) << (at - start);
    for (; bits; bits &= bits - 1) take(start + static_cast<size_t>(__builtin_ctzll(bits)));
  }
}

inline Ints lane_numbers() {
  alignas(64) static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kNumbers);
}

inline int32_t lowest(Ints values) {
#pragma GCC unroll 4
  for (int32_t half = kVector / 2; half; half /= 2) {
#ifdef __clang__
    for (int32_t i = 0; i < half; ++i) values[i] = lower<int32_t>(values[i], values[i + half]);
#else
    values = lower(values, __builtin_shuffle(values, lane_numbers() ^ half));
#endif
  }
  return values[0];
}

size_t find(const uint32_t* values, size_t n, uint32_t value) {
  size_t found = n;
  if (n < kVector) {
    while (found && values[found - 1] != value) --found;
    return found ? found - 1 : n;
  }
  const Ints wanted = Ints{} + static_cast<int32_t>(value);
  over_vectors(n, [&](size_t at) {
    if (const uint32_t bits = equal(load<Ints>(values + at), wanted))
      found = at + static_cast<size_t>(__builtin_ctz(bits));
  });
  return found;
}

size_t matching(const uint8_t* bytes, size_t n, uint8_t mask, uint8_t value, uint32_t* indices) {
  size_t count = 0;
  const auto take = [&](size_t i) { indices[count++] = static_cast<uint32_t>(i); };
  const auto* signed_bytes = reinterpret_cast<const int8_t*>(bytes);
  if (n >= kVector)
    over_passing(n, [&](size_t at) { return equal(widen(signed_bytes + at) & mask, Ints{} + value); }, take);
  for (size_t i = 0; n < kVector && i < n; ++i)
    if ((bytes[i] & mask) == value) take(i);
  return count;
}

constexpr int32_t kLowestKey = -2147483647 - 1, kHighestKey = 2147483647;

// A value and its index in one integer, so that a plain maximum finds both. Ties go to the lower index.
inline Ints keys_of(Floats values, size_t first_index) {
  values = lower(higher(values, Floats{} - 500), Floats{} + 500);
  const Ints steps = __builtin_convertvector((values + 512) * 1024, Ints) - 512 * 1024;
  return steps * 4096 | (static_cast<int32_t>(kMaxRanked - 1 - first_index) - lane_numbers());
}

inline uint32_t index_of(int32_t key) { return kMaxRanked - 1 - static_cast<uint32_t>(key) % kMaxRanked; }

// Calls `action(at, keys)` for vectors that cover the values. Lanes past their end hold `filler`.
template <class Action>
inline void over_keys(const float* values, size_t n, int32_t filler, Action action) {
  if (n >= kVector) return over_vectors(n, [&](size_t at) { action(at, keys_of(load<Floats>(values + at), at)); });
  Floats few = {};
  for (size_t i = 0; i < n; ++i) few[i] = values[i];
  action(0, lane_numbers() < static_cast<int32_t>(n) ? keys_of(few, 0) : Ints{} + filler);
}

// For each lane, how many of the keys are higher.
inline Ints ranks_among(Ints lanes, const int32_t* keys, size_t n) {
  Ints ranks = {};
  for (size_t i = 0; i < n; ++i) ranks -= (Ints{} + keys[i]) > lanes;
  return ranks;
}

// The keys are dealt into columns. The m-th best of the columns' maxima is a bar that few more than m keys reach,
// and those are ranked by counting, which needs no branch.
void largest(const float* values, size_t n, size_t m, uint32_t* indices) {
  if (m == 0) return;
  alignas(64) int32_t keys[kMaxRanked + kVector], best[kMaxRanked + kVector];
  const size_t padded = (n + kVector - 1) / kVector * kVector;
  const size_t columns = lower((m + m / 2 + kVector - 1) / kVector * kVector, padded);
  store(keys + padded - kVector, Ints{} + kLowestKey);
  over_keys(values, n, kLowestKey, [&](size_t at, Ints some) { store(keys + at, some); });
  for (size_t column = 0; column < columns; column += kVector) {
    Ints tops = load<Ints>(keys + column);
    for (size_t at = column + columns; at < padded; at += columns) tops = higher(tops, load<Ints>(keys + at));
    store(best + column, tops);
  }
  Ints bars = Ints{} + kHighestKey;
  for (size_t at = 0; at < columns; at += kVector) {
    const Ints tops = load<Ints>(best + at);
    bars = ranks_among(tops, best, columns) < static_cast<int32_t>(m) ? lower(bars, tops) : bars;
  }
  const Ints below_bar = Ints{} + (lowest(bars) - 1);
  size_t count = 0;
  over_passing(
      padded, [&](size_t at) { return greater(load<Ints>(keys + at), below_bar); },
      [&](size_t i) { best[count++] = keys[i]; });
  store(best + count, Ints{});
  int32_t* ranks = keys;
  for (size_t at = 0; at < count; at += kVector) store(ranks + at, ranks_among(load<Ints>(best + at), best, count));
  uint32_t spare;
  for (size_t i = 0; i < count; ++i)
    *(static_cast<size_t>(ranks[i]) < m ? indices + ranks[i] : &spare) = index_of(best[i]);
}

size_t smallest(const float* values, size_t n) {
  Ints least = Ints{} + kHighestKey;
  over_keys(values, n, kHighestKey, [&](size_t, Ints keys) { least = lower(least, keys); });
  return index_of(lowest(least));
}

size_t contenders(const float* scores, const float* variances, size_t n, float reach, float bar, uint32_t* indices) {
  // A positive float is a positive integer too.
  const auto passes = [=](Floats score, Floats variance) {
    const Floats gap = bar - score, signed_square = gap * higher(gap, -gap);
    return greater(__builtin_bit_cast(Ints, lower(reach * reach * variance - signed_square, variance)), Ints{});
  };
  size_t count = 0;
  const auto take = [&](size_t i) { indices[count++] = static_cast<uint32_t>(i); };
  if (n >= kVector) {
    over_passing(n, [&](size_t at) { return passes(load<Floats>(scores + at), load<Floats>(variances + at)); }, take);
  } else {
    Floats few_scores = {}, few_variances = {};
    for (size_t i = 0; i < n; ++i) few_scores[i] = scores[i], few_variances[i] = variances[i];
    over_passing(kVector, [&](size_t) { return passes(few_scores, few_variances); }, take);
  }
  return count;
}

}  // namespace
}  // namespace pyrec
