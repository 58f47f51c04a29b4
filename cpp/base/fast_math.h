// exp2 and log without branches or library calls, for a float or for one of GCC's vectors of them. They round alike
// everywhere, and have internal linkage, since the kernels compile them for several instruction sets.
#pragma once

#include <cstdint>

namespace pyrec {

using Four = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));

template <class To, class From>
static inline To converted(From value) {
  if constexpr (sizeof(From) == sizeof(float)) {
    return static_cast<To>(value);
  } else {
    return __builtin_convertvector(value, To);
  }
}

// 2^-x for x >= 0, to about 1e-4. It is exactly 1 at 0, and stops at 2^-80, clear of the slow denormals.
template <class Real = float, class Whole = int32_t>
static inline Real halved(Real x) {
  x = x < 80 ? x : Real{} + 80;
  const Whole whole = converted<Whole>(x);
  const Real part = x - converted<Real>(whole);
  const Real rest = 1 + part * (-0.6931472f + part * (0.2396080f + part * (-0.0532700f + part * 0.0068092f)));
  return rest * __builtin_bit_cast(Real, (127 - whole) << 23);
}

// e^logit, to about 1e-5 of itself. It is exactly 1 at 0. The limits keep sums and products of odds finite.
static inline float odds(float logit) {
  constexpr float kShift = 12582912.0f;  // adding it rounds to a whole number, which is left in the low bits
  logit = logit > -30 ? logit : -30;
  const float twos = 1.44269504f * (logit < 20 ? logit : 20), shifted = twos + kShift, part = twos - (shifted - kShift);
  const float rest = 1 + part * (0.6931242f + part * (0.2402410f + part * (0.0559064f + part * 0.0095829f)));
  return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, rest) + (__builtin_bit_cast(uint32_t, shifted) << 23));
}

// log(x) for a normal x > 0, to about 1e-5. It is exactly 0 at 1.
static inline float log_of(float x) {
  const int32_t bits = __builtin_bit_cast(int32_t, x), twos = (bits - 0x3f3504f3) >> 23;  // leaves about 0.7 to 1.4
  const float rest = __builtin_bit_cast(float, bits - twos * (1 << 23)), ratio = (rest - 1) / (rest + 1);
  return static_cast<float>(twos) * 0.6931472f + ratio * (1.9998880f + 0.6817342f * ratio * ratio);
}

// log(1 + x) for x >= 0, to about 1e-3. It is exactly 0 at 0.
template <class Real = float, class Whole = int32_t>
static inline Real log_one_plus(Real x) {
  const Whole bits = __builtin_bit_cast(Whole, 1 + x);
  const Real part = __builtin_bit_cast(Real, (bits & 0x7fffff) | 0x3f800000) - 1;
  const Real rest = part * (0.9971f + part * (-0.4712f + part * (0.2256f + part * -0.0583528f)));
  return converted<Real>((bits >> 23) - 127) * 0.6931472f + rest;
}

}  // namespace pyrec
