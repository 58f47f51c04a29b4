// Types and limits that every part of the engine shares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>

namespace pyrec {

// An item's row in the catalogue's tables. A removed item's slot is used again.
using Slot = uint32_t;

constexpr Slot kNoSlot = (1u << 25) - 1;  // the log keeps flags in the bits above
constexpr size_t kMaxItems = 30'000'000;
constexpr size_t kMaxUsers = 2'000'000'000;
constexpr size_t kMaxDimension = 8192;
constexpr size_t kMaxTastes = 8;
constexpr size_t kMaxSlate = 1'000'000;
constexpr size_t kMaxClicks = 1000;  // on one slate
constexpr size_t kMaxIdBytes = 1024;
constexpr size_t kMaxTagsPerItem = 256;
constexpr size_t kMaxBlocked = 10'000;  // items, and tags, for one user
constexpr size_t kMaxControls = 1000;   // pins, boosts, caps or required tags in one call
constexpr size_t kMaxDiverseSlate = 1000;
constexpr float kBarred = -std::numeric_limits<float>::infinity();

// The caller's fault. Whatever throws it has changed nothing.
using BadInput = std::invalid_argument;

// The SplitMix64 finaliser: hashes ids and, on a counter, draws random numbers.
constexpr uint64_t mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15ull;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebull;
  return x ^ (x >> 31);
}

// Up to `most` values, from `at` on.
template <class T>
std::span<T> chunk_of(std::span<T> values, size_t at, size_t most) {
  return values.subspan(at, std::min(most, values.size() - at));
}

// Maps random bits to [0, n) without a division.
constexpr uint32_t below(uint32_t bits, size_t n) { return static_cast<uint32_t>((uint64_t{bits} * n) >> 32); }

// Asks for a line in the second-level cache, which has room for more misses at once than the first.
[[gnu::always_inline]] inline void prefetch(const void* line) {
  __builtin_prefetch(line, 0, 2);
  asm volatile("");  // GCC takes a function that only prefetches for one without effect, and drops the calls to it
}

[[gnu::always_inline]] inline void prefetch(const void* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) prefetch(static_cast<const char*>(start) + at);
}

}  // namespace pyrec
