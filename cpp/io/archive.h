// The bytes of a model file. Each class lists its fields once, in `transfer`, for both writing and reading.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <iosfwd>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/basics.h"

namespace pyrec {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr uint32_t kFormatVersion = 3;

// CRC-32, as in zlib.
uint32_t checksum(uint32_t so_far, const void* data, size_t bytes);

class Archive {
 public:
  // Writes the magic and the version.
  explicit Archive(std::ostream& out);
  // Checks the magic, the version and the checksum before anything is read.
  explicit Archive(std::istream& in);

  // In this process's memory, with no header and no checksum.
  explicit Archive(std::vector<char>& out) : buffer_(&out) {}
  explicit Archive(std::span<const char> in) : next_(in.data()), left_(in.size()) {}

  // Writes the checksum, or checks that everything was read.
  void finish();

  bool reading() const { return in_ || next_; }
  // The format of the file at hand. A `transfer` asks it wherever the layout has changed.
  uint32_t version() const { return version_; }

  // A file that passes its checksum may still be wrong, and nothing wrong may reach the engine.
  void require(bool holds, const char* what) const {
    if (!holds && in_) damaged(what);
  }

  // From here on a length takes a byte for each seven bits, as in LEB128. Most of a user's lists are short or empty.
  void shorten_lengths() { has_short_lengths_ = true; }

  template <class... T>
  void operator()(T&... fields) {
    (field(fields), ...);
  }

  // Reads past fields of an earlier format that are no longer kept.
  template <class... T>
  void skip() {
    std::tuple<T...> unused;
    std::apply(*this, unused);
  }

  // A list of slots, in a catalogue of this extent.
  void slots(std::vector<Slot>& values, size_t extent) {
    sequence(values);
    for (const Slot slot : values) require(slot < extent, "a list of items is wrong");
  }

  // A long list of small structs, in one piece. `T::pack()` gives an array of numbers, and `T::unpack` takes it.
  template <class Sequence>
  void packed(Sequence& values) {
    using T = typename Sequence::value_type;
    std::vector<decltype(T().pack())> rows;
    rows.reserve(values.size());
    for (const T& value : values) rows.push_back(value.pack());
    sequence(rows);
    if (!reading()) return;
    values.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) values[i] = T::unpack(rows[i]);
  }

 private:
  // Only these are written as they lie in memory: the layout of a struct or a bit-field is the compiler's to choose.
  template <class T>
  struct IsPlain : std::bool_constant<(std::is_arithmetic_v<T> || std::is_enum_v<T>) && !std::is_same_v<T, bool>> {};
  template <class T, size_t N>
  struct IsPlain<std::array<T, N>> : IsPlain<T> {};

  template <class T>
  void field(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else if constexpr (requires { value.resize(0); }) {
      sequence(value);
    } else {
      static_assert(IsPlain<T>::value, "give the type a `transfer`, or use `packed`");
      bytes(&value, sizeof value);
    }
  }

  template <class Sequence>
  void sequence(Sequence& values) {
    using T = typename Sequence::value_type;
    constexpr bool kPlain = IsPlain<T>::value;
    uint64_t n = values.size();
    has_short_lengths_ ? short_length(n) : field(n);
    if (reading()) {
      require(n <= left_ / (kPlain ? sizeof(T) : has_short_lengths_ ? 1 : sizeof n), "a length runs past the end");
      values.resize(n);
    }
    if constexpr (kPlain) {
      bytes(values.data(), n * sizeof(T));
    } else {
      for (T& value : values) field(value);
    }
  }

  void short_length(uint64_t& n) {
    uint64_t rest = std::exchange(n, 0);
    for (int shift = 0;; shift += 7, rest >>= 7) {
      require(shift < 64, "a length is wrong");
      auto byte = static_cast<uint8_t>((rest & 127) | (rest > 127 ? 128 : 0));
      field(byte);
      n |= uint64_t{byte & 127u} << shift;
      if (byte < 128) return;
    }
  }

  void bytes(void* data, size_t n) {
    if (n == 0) return;
    if (next_) {
      std::memcpy(data, std::exchange(next_, next_ + n), n);
    } else if (buffer_) {
      buffer_->insert(buffer_->end(), static_cast<char*>(data), static_cast<char*>(data) + n);
    } else {
      stream_bytes(data, n);
    }
  }
  void stream_bytes(void* data, size_t n);
  [[noreturn]] static void damaged(const std::string& what);

  std::istream* in_ = nullptr;
  std::ostream* out_ = nullptr;
  std::vector<char>* buffer_ = nullptr;
  const char* next_ = nullptr;
  uint64_t left_ = 0;
  bool has_short_lengths_ = false;
  uint32_t version_ = kFormatVersion, checksum_ = 0;
};

// Finite, and small enough for sums and products to stay so.
inline bool moderate(float value) { return std::fabs(value) <= 1e6f; }
inline bool is_count(float value) { return value >= 0 && value <= 1e15f; }
inline bool is_time(double value) { return std::fabs(value) <= 1e18; }

}  // namespace pyrec
