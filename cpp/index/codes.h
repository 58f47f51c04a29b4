// Items as unit vectors at two precisions: a byte for each dimension to score, and a bit to estimate.
#pragma once

#include <cstring>
#include <span>

#include "base/pages.h"
#include "io/archive.h"
#include "simd/kernels.h"

namespace pyrec {

// A query rounded to 15 levels, to be multiplied with items' signs.
class CoarseQuery {
 public:
  // `length` is the vector's, where a unit query has 1.
  CoarseQuery(const int16_t* vector, size_t width, float length);

  const int8_t* levels() const { return levels_; }
  // A dot product is about slope() * sign sum + offset(), with this variance.
  float slope() const { return slope_; }
  float offset() const { return offset_; }
  float variance() const { return variance_; }

 private:
  alignas(64) int8_t levels_[kMaxDimension];
  float slope_, offset_, variance_;
};

// What everyone's score knows of an item. It lies beside the item's signs, so an estimate reads it at no cost.
struct Standing {
  float appeal = 0;    // kBarred marks a free slot
  float doubt = 0;     // the deviation of the appeal, less that of an item that nobody has seen
  uint32_t birth = 0;  // see `Ageing`
};

// The numbers that lie after each item's signs. A loop keeps this view in registers, where it would otherwise reload
// the table's address after every atomic read.
class Numbers {
 public:
  enum Which : size_t { kScale, kAppeal, kDoubt, kBirth, kCount };
  using Word = uint32_t __attribute__((may_alias));

  Numbers(const uint8_t* first, size_t stride) : first_(first), stride_(stride) {}

  const Word* place(Slot slot, Which which) const {
    return reinterpret_cast<const Word*>(first_ + slot * stride_) + which;
  }
  float get(Slot slot, Which which) const {
    return std::bit_cast<float>(__atomic_load_n(place(slot, which), __ATOMIC_RELAXED));
  }
  void fetch(Slot slot) const { prefetch(place(slot, kScale)); }

 private:
  const uint8_t* first_;
  size_t stride_;
};

class Codes {
 public:
  explicit Codes(size_t width = kBlock)
      : width_(width), head_bytes_((width / 8 + kCount * sizeof(float) + 63) / 64 * 64) {}

  // Appeals may change during a copy.
  Codes(const Codes& other)
      : kernels_(other.kernels_),
        width_(other.width_),
        head_bytes_(other.head_bytes_),
        codes_(other.codes_),
        heads_(other.copy_heads()) {}
  Codes& operator=(const Codes& other) { return *this = Codes(other); }
  Codes(Codes&&) = default;
  Codes& operator=(Codes&&) = default;

  size_t width() const { return width_; }
  size_t size() const { return heads_.size() / head_bytes_; }
  void resize(size_t n);
  // With room for a quarter more, so that the first new items do not move the tables. Unused pages take no memory.
  void reserve(size_t n) { codes_.reserve((n + n / 4) * width_), heads_.reserve((n + n / 4) * head_bytes_); }

  // An item keeps its standing, and a new one has none. A vector of zeros is like no other.
  void set(Slot slot, std::span<const float> unit_vector);
  void erase(Slot slot);

  Numbers numbers() const { return {heads_.data() + width_ / 8, head_bytes_}; }
  // It may be set while others read it.
  Standing standing(Slot slot) const {
    return {number(slot, kAppeal), number(slot, kDoubt), std::bit_cast<uint32_t>(number(slot, kBirth))};
  }
  void set_standing(Slot slot, const Standing& standing) {
    set_number(slot, kAppeal, standing.appeal);
    set_number(slot, kDoubt, standing.doubt);
    set_number(slot, kBirth, std::bit_cast<float>(standing.birth));
  }
  bool live(Slot slot) const { return number(slot, kAppeal) != kBarred; }

  // An item of a catalogue of ids has none until a refit finds its factors. The graph and the cells leave it out.
  bool has_vector(Slot slot) const { return scale(slot) > 0; }
  // The item's vector is scale * code.
  const int8_t* code(Slot slot) const { return &codes_[slot * width_]; }
  float scale(Slot slot) const { return number(slot, kScale); }
  std::span<const uint8_t> signs(Slot slot) const { return {&heads_[slot * head_bytes_], width_ / 8}; }
  void as_query(Slot slot, int16_t* query) const;

  float cosine(const int16_t* query, Slot slot) const {
    return static_cast<float>(kernels_->dot(query, code(slot), width_)) * scale(slot) * (1 / kUnit);
  }
  // A cosine is the product times scale(slot) / kUnit.
  void dots(const int16_t* queries, size_t n_queries, std::span<const Slot> slots, Products* products) const {
    kernels_->dots({queries, n_queries, width_}, codes_.data(), slots.data(), slots.size(), products);
  }
  void sign_sums(const CoarseQuery& query, std::span<const Slot> slots, int32_t* sums) const {
    kernels_->sign_sums(query.levels(), {heads_.data(), head_bytes_, width_}, slots.data(), slots.size(), sums);
  }

  void fetch_head(Slot slot) const { prefetch(&heads_[slot * head_bytes_], head_bytes_); }
  void fetch_heads(std::span<const Slot> slots) const {
    for (size_t at = 0, stride = head_bytes_; at < stride; at += 64)
      for (const uint8_t* line = heads_.data() + at; const Slot slot : slots) prefetch(line + slot * stride);
  }
  void fetch(std::span<const Slot> slots) const {
    for (const Numbers all = numbers(); const Slot slot : slots) all.fetch(slot);
    const int8_t* codes = codes_.data();
    for (const size_t width = width_; const Slot slot : slots)
      for (const int8_t *block = codes + slot * width, *end = block + width; block < end; block += kBlock)
        prefetch(block), prefetch(block + 64);
  }
  void fetch(Slot slot) const { fetch({&slot, 1}); }

  // The standard deviation of the cosine between two items drawn at random.
  float spread() const;

  void transfer(Archive& archive);

 private:
  using enum Numbers::Which;

  float number(Slot slot, Numbers::Which which) const { return numbers().get(slot, which); }
  void set_number(Slot slot, Numbers::Which which, float value) {
    __atomic_store_n(const_cast<Numbers::Word*>(numbers().place(slot, which)), std::bit_cast<uint32_t>(value),
                     __ATOMIC_RELAXED);
  }
  Array<uint8_t> copy_heads() const;

  const Kernels* kernels_ = &kernels();
  size_t width_, head_bytes_;
  Array<int8_t> codes_;
  Array<uint8_t> heads_;  // signs, then numbers: one cache line at 384 dimensions
};

}  // namespace pyrec
