// Kernels written once over GCC's vector types. Each instruction set includes its own copy, after it has defined
// `Ints`, `Floats`, `Bytes`, `widen` (from int8 and int16), `narrow` (to int16), `greater` and `equal` (a bit a lane),
// `look_up` (within each 16 bytes), and `pack`, which writes the lanes whose bits are set side by side, perhaps with
// others after them, and counts them.
//
// They have internal linkage and use no library templates: the linker could otherwise keep an AVX-512 copy of a shared
// function for every caller. Sums run in fixed lanes, so that they round alike at every vector length.
#pragma once

#include "base/basics.h"
#include "base/fast_math.h"
#include "simd/kernels.h"

namespace pyrec {
namespace {

constexpr size_t kVector = sizeof(Ints) / 4, kLanes = 32;
// Callers ask for a batch's rows at once, but some CPUs drop part of such a burst, so the loops ask again as they go.
// They ask for the first-level cache, unlike `prefetch`.
constexpr size_t kCodesAhead = 4, kSignsAhead = 16;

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

// Each set defines these two after this file. `multiply` takes up to four queries, which can share the work of widening
// the code, and may write four products if there are several.
template <size_t kCount>
inline void multiply(const int16_t* queries, const int8_t* code, size_t width, int32_t* products);
void sign_sums(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums);

int32_t dot(const int16_t* query, const int8_t* code, size_t width) {
  int32_t product;
  multiply<1>(query, code, width, &product);
  return product;
}

void dots(Queries queries, const int8_t* codes, const uint32_t* slots, size_t n, Products* products) {
  for (size_t first = 0; first < queries.count; first += 4) {
    const auto run = [&]<size_t kCount>() {
      for (size_t i = 0; i < n; ++i) {
        const int8_t* coming = codes + slots[lower(i + kCodesAhead, n - 1)] * queries.width;
        for (size_t at = 0; at < queries.width; at += kBlock)
          for (size_t line = 0; line < kBlock; line += 64) __builtin_prefetch(coming + at + line);
        multiply<kCount>(queries.values + first * queries.width, codes + slots[i] * queries.width, queries.width,
                         products[i] + first);
      }
    };
    const size_t left = queries.count - first;
    if (left == 1) run.template operator()<1>();
    if (left == 2) run.template operator()<2>();
    if (left == 3) run.template operator()<3>();
    if (left >= 4) run.template operator()<4>();
  }
}

// Calls `sum(rows)` for four rows of signs at a time, which can share the loads of levels and the sum across lanes.
template <class Sum>
inline void over_fours(SignTable table, const uint32_t* slots, size_t n, int32_t* sums, Sum sum) {
  uint32_t few_slots[4];
  int32_t few_sums[4];
  for (size_t i = 0; n && n < 4 && i < 4; ++i) few_slots[i] = slots[i % n];
  const uint32_t* from = n < 4 ? few_slots : slots;
  int32_t* to = n < 4 ? few_sums : sums;
  for (size_t next = 0, last = higher<size_t>(n, 4) - 4; next < n; next += 4) {
    const size_t at = lower(next, last);  // the last four step back to fit
    const auto row = [&](size_t i) { return table.rows + from[at + i] * table.stride; };
    for (size_t i = 0, ahead = lower(at + kSignsAhead, last) - at; i < 4; ++i) __builtin_prefetch(row(ahead + i));
    const uint8_t* const rows[] = {row(0), row(1), row(2), row(3)};
    store<FourInts>(to + at, sum(rows));
  }
  for (size_t i = 0; n < 4 && i < n; ++i) sums[i] = few_sums[i];
}

int32_t coarsen(const int16_t* __restrict values, size_t width, int16_t scale, int8_t* __restrict levels) {
  int32_t total = 0;
  for (size_t i = 0; i < width; ++i) {
    const auto level = static_cast<int16_t>(((values[i] * scale >> 14) + 1) >> 1);  // one instruction
    levels[i] = static_cast<int8_t>(lower<int16_t>(higher<int16_t>(level, -kMaxLevel), kMaxLevel));
    total += levels[i];
  }
  return total;
}

void move(int16_t* query, const int8_t* const* codes, const float* weights, size_t n, size_t width) {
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
  if (!(moved_length > 1 && moved_length < 1e18f)) return;  // the steps cancelled the query: keep it
  const float scale = (kUnit - 1) / moved_length;
  for (size_t at = 0; at < width; at += kVector) narrow(nearest(load<Floats>(moved + at) * scale), query + at);
}

float catch_up(const int16_t* query, int16_t* before, float ratio, size_t width, int16_t* change) {
  const auto write = [&](size_t at) {
    const Ints value = widen(query + at), earlier = nearest(as_floats(widen(before + at)) * ratio);
    const Ints step = lower(higher(value - earlier, Ints{} - 32767), Ints{} + 32767);
    narrow(value, before + at);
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

inline Ints lane_numbers() {
  alignas(64) static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kNumbers);
}

// Lists the indices below n >= kVector that pass, without a branch. `test(at)` gives a bit for each lane of a vector.
template <class Test>
inline size_t list_passing(size_t n, Test test, uint32_t* indices) {
  size_t count = 0, at = 0;
  const auto list = [&](uint32_t bits) {
    count += pack(lane_numbers() + static_cast<int32_t>(at), bits, indices + count);
  };
  for (; at + kVector <= n; at += kVector) list(test(at));
  list(test(n - kVector) >> (at + kVector - n));
  return count;
}

template <class Combine>
inline int32_t fold(Ints values, Combine combine) {
#pragma GCC unroll 4
  for (int32_t half = kVector / 2; half; half /= 2) {
#ifdef __clang__
    for (int32_t i = 0; i < half; ++i) values[i] = combine(int32_t{values[i]}, int32_t{values[i + half]});
#else
    values = combine(values, __builtin_shuffle(values, lane_numbers() ^ half));
#endif
  }
  return values[0];
}

inline int32_t lowest(Ints values) {
  return fold(values, [](auto a, auto b) { return lower(a, b); });
}

inline int32_t sum_of(Ints values) {
  return fold(values, [](auto a, auto b) { return a + b; });
}

void scan(const uint8_t* tables, SignColumns columns, int32_t* sums) {
  using Pairs = uint16_t __attribute__((vector_size(sizeof(Bytes))));
  using Eight = uint16_t __attribute__((vector_size(16)));
  constexpr size_t kBytesAhead = 1536;
  const size_t bytes = columns.width / 8 * kScanned;
  const auto offset = static_cast<uint16_t>(kTableOffset * columns.width / 4);
  for (size_t first = 0; first < columns.n; first += kScanned, columns.bytes += bytes) {
    Pairs both = {}, odd = {};  // the even items' sums are what is left of both, without the odd ones'
    for (size_t at = 0; at < bytes; at += 2 * sizeof(Bytes)) {
      Bytes four = {};  // entries, which a byte can hold
#pragma GCC unroll 2
      for (size_t i = at; i < at + 2 * sizeof(Bytes); i += sizeof(Bytes)) {
        if (i == at || sizeof(Bytes) == 64) __builtin_prefetch(columns.bytes + i + kBytesAhead);
        const Bytes signs = load<Bytes>(columns.bytes + i);
        four += look_up(load<Bytes>(tables + i), signs & 15) +
                look_up(load<Bytes>(tables + bytes + i), Bytes(Pairs(signs) >> 4) & 15);
      }
      both += Pairs(four);
      odd += Pairs(four) >> 8;
    }
    const Pairs halves[] = {both - (odd << 8), odd};
    Eight totals[] = {Eight{} - offset, Eight{} - offset};
    for (size_t half = 0; half < 2; ++half)
      for (size_t part = 0; part < sizeof(Pairs); part += sizeof(Eight))
        totals[half] += load<Eight>(reinterpret_cast<const char*>(&halves[half]) + part);
    int16_t narrow_sums[kScanned];
    __builtin_memcpy(narrow_sums, totals, sizeof narrow_sums);
    for (size_t i = 0; i < kScanned; i += kVector) store(sums + first + i, widen(narrow_sums + i));
  }
}

size_t above(const int32_t* __restrict sums, const float* __restrict along, size_t n, Residual residual, float bar,
             float* __restrict cosines, uint32_t* indices) {
  for (size_t i = 0; i < n; ++i)
    cosines[i] = along[i] * residual.to_centre + __builtin_sqrtf(residual.squared_length - along[i] * along[i]) *
                                                     (residual.slope * static_cast<float>(sums[i]) + residual.offset);
  store(cosines + n, Floats{} + bar);
  const auto passes = [=](size_t at) { return greater(Ints{}, load<Floats>(cosines + at) > bar); };
  return list_passing(higher(n, kVector), passes, indices);
}

size_t find(const uint32_t* values, size_t n, uint32_t value) {
  if (n < kVector) {
    size_t found = n;
    while (found && values[found - 1] != value) --found;
    return found ? found - 1 : n;
  }
  Ints places = Ints{} + static_cast<int32_t>(n);
  over_vectors(n, [&](size_t at) {
    places =
        load<Ints>(values + at) == static_cast<int32_t>(value) ? lane_numbers() + static_cast<int32_t>(at) : places;
  });
  return static_cast<size_t>(lowest(places));
}

size_t matching(const uint8_t* bytes, size_t n, uint8_t mask, uint8_t value, uint32_t* indices) {
  const auto* signed_bytes = reinterpret_cast<const int8_t*>(bytes);
  if (n >= kVector)
    return list_passing(n, [&](size_t at) { return equal(widen(signed_bytes + at) & mask, Ints{} + value); }, indices);
  size_t count = 0;
  for (uint32_t i = 0; i < n; ++i)
    if ((bytes[i] & mask) == value) indices[count++] = i;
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
#pragma GCC unroll 4
  for (size_t i = 0; i < n; ++i) ranks = (Ints{} + keys[i]) > lanes ? ranks + 1 : ranks;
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
  for (size_t at = 0; at < padded; at += kVector)
    count += pack(load<Ints>(keys + at), greater(load<Ints>(keys + at), below_bar), best + count);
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

// Halves the range of keys until a bar has the right number at or below it.
size_t trailing(const float* values, size_t n, size_t fewest, size_t most, uint32_t* indices) {
  alignas(64) int32_t keys[kMaxRanked + kVector];
  const size_t padded = (n + kVector - 1) / kVector * kVector;
  Ints lows = Ints{} + kHighestKey, highs = Ints{} + kLowestKey;
  store(keys + padded - kVector, lows);
  over_keys(values, n, kHighestKey, [&](size_t at, Ints some) {
    store(keys + at, some);
    lows = lower(lows, some);
    highs = some == kHighestKey ? highs : higher(highs, some);  // the filler must not sway the result
  });
  for (int64_t low = lowest(lows), high = ~lowest(~highs);;) {
    const auto bar = static_cast<int32_t>((low + high) >> 1);
    Ints counts = {};
    for (size_t at = 0; at < padded; at += kVector) counts = load<Ints>(keys + at) <= bar ? counts + 1 : counts;
    const auto count = static_cast<size_t>(sum_of(counts));
    if (count - fewest <= most - fewest)
      return list_passing(
          padded, [&](size_t at) { return greater(Ints{} + (bar + 1), load<Ints>(keys + at)); }, indices);
    low = count < fewest ? bar + 1 : low;
    high = count < fewest ? high : bar;
  }
}

size_t contenders(const float* scores, const float* variances, size_t n, float reach, float bar, uint32_t* indices) {
  // A positive float is a positive integer too.
  const auto passes = [=](Floats score, Floats variance) {
    const Floats gap = bar - score, signed_square = gap * higher(gap, -gap);
    return greater(__builtin_bit_cast(Ints, lower(reach * reach * variance - signed_square, variance)), Ints{});
  };
  if (n >= kVector)
    return list_passing(
        n, [&](size_t at) { return passes(load<Floats>(scores + at), load<Floats>(variances + at)); }, indices);
  Floats few_scores = {}, few_variances = {};
  for (size_t i = 0; i < n; ++i) few_scores[i] = scores[i], few_variances[i] = variances[i];
  return pack(lane_numbers(), passes(few_scores, few_variances), indices);
}

void faded_logs(float* values, const float* ages, size_t n, float scale, float rate) {
  for (size_t at = 0; at < n; at += kVector) {
    Floats counts = scale * load<Floats>(values + at);
    if (!greater(__builtin_bit_cast(Ints, counts), Ints{})) continue;
    if (ages) counts *= halved<Floats, Ints>(rate * load<Floats>(ages + at));
    store(values + at, log_one_plus<Floats, Ints>(counts));
  }
}

void forward(Columns inputs, const Layers& layers, float* sums, float* hidden) {
  constexpr size_t kTogether = 8;  // units whose sums stay in registers
  for (size_t at = 0; at < inputs.stride; at += kVector) {
    const auto input = [&](size_t k) { return load<Floats>(inputs.values + k * inputs.stride + at); };
    Floats sum = {};
    for (size_t k = 0; k < inputs.count; ++k) sum += layers.linear[k] * input(k);
    for (size_t first = 0; first < kHidden; first += kTogether) {
      Floats units[kTogether];
#pragma GCC unroll 8
      for (size_t i = 0; i < kTogether; ++i) units[i] = Floats{} + layers.biases[first + i];
      for (size_t k = 0; k < inputs.count; ++k)
#pragma GCC unroll 8
        for (size_t i = 0; i < kTogether; ++i) units[i] += layers.weights[k * kHidden + first + i] * input(k);
#pragma GCC unroll 8
      for (size_t i = 0; i < kTogether; ++i) {
        units[i] = higher(units[i], Floats{});
        sum += layers.outputs[first + i] * units[i];
        if (hidden) store(hidden + (first + i) * inputs.stride + at, units[i]);
      }
    }
    store(sums + at, sum);
  }
}

void backward(Columns inputs, const uint32_t* rows, const float* deltas, size_t n, float* gradients) {
  for (size_t i = 0; i < n; ++i)
    for (size_t unit = 0; unit < kHidden; unit += kVector) {
      const Floats delta = load<Floats>(deltas + i * kHidden + unit);
      for (size_t k = 0; k < inputs.count; ++k) {
        float* sum = gradients + k * kHidden + unit;
        store(sum, load<Floats>(sum) + inputs.values[k * inputs.stride + rows[i]] * delta);
      }
    }
}

constexpr Kernels kernels_of(const char* name) {
  return {name, dot,      dots,    sign_sums, scan,     above,      coarsen,    move,    catch_up,
          find, matching, largest, smallest,  trailing, contenders, faded_logs, forward, backward};
}

}  // namespace
}  // namespace pyrec
