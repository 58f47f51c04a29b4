// The bytes of a model file. Each class lists its fields once, in `transfer`, for both writing and reading.
#pragma once

#include <bit>
#include <cmath>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <vector>

#include "basics.h"

namespace pyrec {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr uint32_t kFormatVersion = 1;

// CRC-32, as in zlib.
uint32_t checksum(uint32_t so_far, const void* data, size_t bytes);

class Archive {
 public:
  // Writes the magic and the version.
  explicit Archive(std::ostream& out);
  // Checks the magic, the version and the checksum before anything is read.
  explicit Archive(std::istream& in);

  // Writes the checksum, or checks that everything was read.
  void finish();

  bool reading() const { return in_; }

  // A file that passes its checksum may still be wrong, and nothing wrong may reach the engine.
  void require(bool holds, const char* what) const {
    if (!holds && reading()) damaged(what);
  }

  template <class... T>
  void operator()(T&... fields) {
    (field(fields), ...);
  }

 private:
  template <class T>
  void field(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else if constexpr (requires { value.resize(0); }) {
      sequence(value);
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
      bytes(&value, sizeof value);
    }
  }

  template <class Sequence>
  void sequence(Sequence& values) {
    using T = typename Sequence::value_type;
    constexpr bool kPlain = std::is_trivially_copyable_v<T> && !requires(T value) { value.transfer(*this); };
    uint64_t n = values.size();
    field(n);
    if (reading()) {
      require(n <= left_ / (kPlain ? sizeof(T) : sizeof n), "a length runs past the end");
      values.resize(n);
    }
    if constexpr (kPlain) {
      bytes(values.data(), n * sizeof(T));
    } else {
      for (T& value : values) field(value);
    }
  }

  void bytes(void* data, size_t n);
  [[noreturn]] static void damaged(const std::string& what);

  std::istream* in_ = nullptr;
  std::ostream* out_ = nullptr;
  uint64_t left_ = 0;
  uint32_t checksum_ = 0;
};

// Finite, and small enough for sums and products to stay so.
inline bool moderate(float value) { return std::fabs(value) <= 1e6f; }

}  // namespace pyrec
