#include <array>
#include <cstdlib>
#include <string>

#include "base/basics.h"
#include "simd/kernels.h"

namespace pyrec {
namespace {

#if defined(__x86_64__)
// These checks also ask whether the operating system saves the wide registers.
bool runs_avx512() {
#ifdef PYREC_EMULATE_AVX512
  return true;
#else
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#endif
}
#endif

std::array<const Kernels*, 4> detect() {
  std::array<const Kernels*, 4> sets{};
  size_t n = 0;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (runs_avx512()) sets[n++] = &kAvx512Kernels;
  if (__builtin_cpu_supports("avx2")) sets[n++] = &kAvx2Kernels;
#elif defined(__aarch64__)
  sets[n++] = &kNeonKernels;
#endif
  sets[n] = &kPortableKernels;
  return sets;
}

const Kernels* choose() {
  const char* setting = std::getenv("PYREC_SIMD");
  const std::string wanted = setting ? setting : "";
  if (wanted.empty()) return available_kernels()[0];
  std::string names;
  for (const Kernels* const* set = available_kernels(); *set; ++set) {
    if (wanted == (*set)->name) return *set;
    names += (names.empty() ? "" : ", ") + std::string((*set)->name);
  }
  throw BadInput("PYREC_SIMD is '" + wanted + "', but this CPU runs only: " + names);
}

}  // namespace

const Kernels* const* available_kernels() {
  static const auto sets = detect();
  return sets.data();
}

const Kernels& kernels() {
  static const Kernels* const chosen = choose();
  return *chosen;
}

}  // namespace pyrec
