// The inner loops, compiled once for each instruction set. Every set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/basics.h"

namespace pyrec {

constexpr size_t kBlock = 128;       // a vector's width is a multiple of this
constexpr float kUnit = 32767;       // the length of a unit query in int16
constexpr int kMaxLevel = 7;         // a coarse query's values lie within plus or minus this
constexpr size_t kMaxRanked = 4096;  // the most values that the ranking kernels take
constexpr size_t kSpare = 16;        // a kernel that counts the indices it lists may write this many more

// One bit for each dimension: dimension 128c + 16b + j is bit b of byte 16c + j.
struct SignTable {
  const uint8_t* rows;
  size_t stride;
  size_t width;
};

// The same bytes for kScanned items at a time: their first bytes, then their second, and so on. Item i has place
// 2 (i % 8) + i / 8 in each.
constexpr size_t kScanned = 16;
struct SignColumns {
  const uint8_t* bytes;
  size_t n;  // items, before the padding
  size_t width;
};

// For each byte of signs, 16 entries for its low four bits; then the same for the high ones. An entry is the sum of
// the levels whose bits are set, plus kTableOffset.
constexpr int kTableOffset = 4 * kMaxLevel;

// Vectors that lie end to end.
struct Queries {
  const int16_t* values;
  size_t count;  // at most kMaxTastes
  size_t width;
};
using Products = int32_t[kMaxTastes];

// `count` columns of `stride` values, end to end. The stride is a multiple of 16.
struct Columns {
  float* operator[](size_t column) const { return values + column * stride; }

  float* values;
  size_t stride, count;
};

constexpr size_t kHidden = 16;  // units

struct Layers {
  const float *linear, *weights;  // one, and kHidden, for each input
  const float *biases, *outputs;  // for each unit
};

// An item's cosine to a query, from its cosine `along` a cell's centre and the sign sum of the rest of it:
//   along * to_centre + sqrt(squared_length - along^2) * (slope * sum + offset)
struct Residual {
  float to_centre, squared_length, slope, offset;
};

struct Kernels {
  const char* name;

  int32_t (*dot)(const int16_t* query, const int8_t* code, size_t width);

  // Callers of these two should ask for all the rows first, since many misses at once are quickest.
  // For each slot, its code's product with each of the queries. Products past the last query may be overwritten.
  void (*dots)(Queries queries, const int8_t* codes, const uint32_t* slots, size_t n, Products* products);

  // For each slot, the sum of `levels` over the dimensions whose bit is set.
  void (*sign_sums)(const int8_t* levels, SignTable table, const uint32_t* slots, size_t n, int32_t* sums);

  // The same sums for all items, several times quicker, and rounded up to kScanned of them. They must fit in 16 bits,
  // as those of a coarse unit query do.
  void (*scan)(const uint8_t* tables, SignColumns columns, int32_t* sums);

  // Writes those cosines, and the indices of the ones above `bar`. Returns how many. Both may write kSpare more.
  size_t (*above)(const int32_t* sums, const float* along, size_t n, Residual residual, float bar, float* cosines,
                  uint32_t* indices);

  // Rounds `values * scale / 32768` to coarse levels and returns their sum.
  int32_t (*coarsen)(const int16_t* values, size_t width, int16_t scale, int8_t* levels);

  // query = unit(query + sum of weights[i] * codes[i]).
  void (*move)(int16_t* query, const int8_t* const* codes, const float* weights, size_t n, size_t width);
  // Writes query - ratio * before, saturated, and returns its length. `before` then becomes the query.
  float (*catch_up)(const int16_t* query, int16_t* before, float ratio, size_t width, int16_t* change);

  // The index of `value`, or n.
  size_t (*find)(const uint32_t* values, size_t n, uint32_t value);

  // The indices at which `bytes & mask` is `value`. Returns how many.
  size_t (*matching)(const uint8_t* bytes, size_t n, uint8_t mask, uint8_t value, uint32_t* indices);

  // These three tell values apart to 1/1024, between -500 and 500. `largest` needs m <= n and gives the best first.
  void (*largest)(const float* values, size_t n, size_t m, uint32_t* indices);
  size_t (*smallest)(const float* values, size_t n);
  // The indices of the smallest values, ascending. Returns how many, where 0 < fewest <= that <= most <= n.
  size_t (*trailing)(const float* values, size_t n, size_t fewest, size_t most, uint32_t* indices);

  // The indices at which `scores + reach * sqrt(variances)` exceeds `bar` and the variance is not 0. Returns how many.
  size_t (*contenders)(const float* scores, const float* variances, size_t n, float reach, float bar,
                       uint32_t* indices);

  // These two take multiples of 16 values. values = log(1 + scale * values * 2^(-rate * ages)); none may be negative.
  // `ages` is null for no fading.
  void (*faded_logs)(float* values, const float* ages, size_t n, float scale, float rate);
  // A network's output for each row: the linear path, plus the hidden layer's rectified sums times their `outputs`.
  // Those sums go to `hidden`, a column for each unit, unless it is null.
  void (*forward)(Columns inputs, const Layers& layers, float* sums, float* hidden);
  // For each input, adds its value in each of n rows times that row's kHidden deltas to its kHidden gradients.
  void (*backward)(Columns inputs, const uint32_t* rows, const float* deltas, size_t n, float* gradients);
};

// The best set that this CPU runs, or the lower one that PYREC_SIMD names.
const Kernels& kernels();

// Every set that this CPU runs, best first, ending in null.
const Kernels* const* available_kernels();

extern const Kernels kPortableKernels, kAvx2Kernels, kAvx512Kernels, kNeonKernels;

}  // namespace pyrec
