#include "index/codes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pyrec {

// After the rotation a unit vector's values are close to normal, so their magnitudes sum to sqrt(2 width / pi). Its
// signs over that sum estimate it without bias, and leave an error of variance (pi / 2 - 1) / width in any direction.
CoarseQuery::CoarseQuery(const int16_t* vector, size_t width, float length) {
  constexpr float kHalfPi = std::numbers::pi_v<float> / 2;
  constexpr float kDeviationsCovered = 2.6f;  // by the levels: a wider range rounds more coarsely, a narrower one clips
  const float root = std::sqrt(static_cast<float>(width));
  const auto scale = static_cast<int16_t>(std::clamp(root * kMaxLevel / (kDeviationsCovered * length), 1.0f, kUnit));
  const int32_t total = kernels().coarsen(vector, width, scale, levels_);
  const float per_level = std::sqrt(kHalfPi) / (root * scale);
  slope_ = 2 * per_level;
  offset_ = -static_cast<float>(total) * per_level;
  variance_ = length * length * (kHalfPi - 1) / static_cast<float>(width);
}

void Codes::resize(size_t n) {
  const size_t before = size();
  codes_.resize(n * width_);
  heads_.resize(n * head_bytes_);
  for (size_t slot = before; slot < n; ++slot) set_standing(static_cast<Slot>(slot), {kBarred});
}

void Codes::set(Slot slot, std::span<const float> unit_vector) {
  float peak = 1e-9f;
  for (const float value : unit_vector) peak = std::max(peak, std::fabs(value));
  int8_t* code = &codes_[slot * width_];
  int32_t square = 0;
  for (size_t i = 0; i < unit_vector.size(); ++i) {
    code[i] = static_cast<int8_t>(unit_vector[i] * (127 / peak) + std::copysign(0.5f, unit_vector[i]));
    square += code[i] * code[i];
  }
  uint8_t* signs = &heads_[slot * head_bytes_];
  std::fill_n(signs, width_ / 8, 0);
  for (size_t i = 0; i < unit_vector.size(); ++i)
    signs[i / kBlock * 16 + i % 16] |= static_cast<uint8_t>((unit_vector[i] > 0) << (i % kBlock / 16));
  set_number(slot, kScale, square ? 1 / std::sqrt(static_cast<float>(square)) : 0);
  if (!live(slot)) set_standing(slot, {});
}

void Codes::erase(Slot slot) {
  std::fill_n(&codes_[slot * width_], width_, 0);
  std::fill_n(&heads_[slot * head_bytes_], head_bytes_, 0);
  set_standing(slot, {kBarred});
}

void Codes::as_query(Slot slot, int16_t* query) const {
  const float factor = scale(slot) * (kUnit - 1);
  const int8_t* values = code(slot);
  for (size_t i = 0, n = width_; i < n; ++i) query[i] = static_cast<int16_t>(static_cast<int32_t>(values[i] * factor));
}

float Codes::spread() const {
  constexpr uint64_t kPairs = 8192;  // give the spread to about 1%
  // A tiny catalogue says little, so it leans on a cosine that is typical of text embeddings, worth a few items.
  constexpr double kTypical = 0.1, kTypicalItems = 16;
  int16_t query[kMaxDimension];
  double squares = 0, pairs = 0;
  for (uint64_t draw = 0; size() > 1 && draw < kPairs; ++draw) {
    const Slot first = below(static_cast<uint32_t>(mix(draw)), size()), second = below(mix(draw) >> 32, size());
    if (first == second || scale(first) == 0 || scale(second) == 0) continue;
    as_query(first, query);
    squares += std::pow(cosine(query, second), 2);
    ++pairs;
  }
  const double trust = std::min(pairs, static_cast<double>(size()));
  return static_cast<float>(std::sqrt((squares / std::max(pairs, 1.0) * trust + kTypicalItems * kTypical * kTypical) /
                                      (trust + kTypicalItems)));
}

Array<uint8_t> Codes::copy_heads() const {
  Array<uint8_t> heads(heads_.size());
  for (Slot slot = 0; slot < size(); ++slot) {
    std::memcpy(&heads[slot * head_bytes_], &heads_[slot * head_bytes_], width_ / 8 + sizeof(float));
    const Standing value = standing(slot);
    std::memcpy(&heads[slot * head_bytes_ + width_ / 8 + sizeof(float)], &value, sizeof value);
  }
  return heads;
}

void Codes::transfer(Archive& archive) {
  if (!archive.reading()) {
    Array<uint8_t> heads = copy_heads();
    return archive(codes_, heads);
  }
  archive(codes_, heads_);
  archive.require(heads_.size() % head_bytes_ == 0 && codes_.size() == size() * width_, "the codes have wrong sizes");
  for (Slot slot = 0; slot < size(); ++slot)
    archive.require(scale(slot) >= 0 && scale(slot) <= 1 && (!live(slot) || moderate(standing(slot).appeal)) &&
                        moderate(standing(slot).doubt),
                    "a code is wrong");
}

}  // namespace pyrec
