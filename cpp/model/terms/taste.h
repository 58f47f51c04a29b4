// How near an item is to the nearest of a user's tastes. It is the term that leads a search through the graph.
//
//   taste(i) = max over tastes of (sharpness * gain * cos(query, x_i) / spread + bias), times a learned weight
#pragma once

#include <array>

#include "model/terms/term.h"

namespace pyrec {

struct Match {
  float utility;
  uint8_t taste;
};

// How an update moved a user's tastes, so that a search can follow without scoring everything again.
class TasteChange {
 public:
  struct Shift {
    float bias = 0, length = 0;
    bool replaced = false;  // the taste is a new one
  };

  std::array<Shift, kMaxTastes> shifts;
  float level = 0;
  size_t clicked_taste = 0;
  bool has_new_taste() const { return std::ranges::any_of(shifts, &Shift::replaced); }
  bool moved(size_t taste) const { return shifts[taste].length != 0 || shifts[taste].bias != 0; }
  int16_t* difference(size_t taste, size_t width) { return differences_ + taste * width; }
  const int16_t* difference(size_t taste, size_t width) const { return differences_ + taste * width; }

 private:
  alignas(64) int16_t differences_[kMaxTastes * kMaxDimension];
};

// Logits from an item's signs alone, for a taste or for a change in one.
struct SignEstimate {
  SignEstimate(const int16_t* vector, size_t width, float length, float sharpness, float bias)
      : query(vector, width, length), slope(sharpness * query.slope()), offset(sharpness * query.offset() + bias) {}

  float operator()(int32_t sign_sum) const { return slope * static_cast<float>(sign_sum) + offset; }

  CoarseQuery query;
  float slope, offset;
};

// A view of one user's tastes.
class Tastes {
 public:
  static constexpr const char* kName = "taste";
  static constexpr size_t kChunk = 128;  // the most items that `match` takes

  Tastes(const Context& context, float weight)
      : codes_(context.catalogue.codes()),
        preferences_(context.user.profile),
        weight_(weight),
        shared_sharpness_(weight * context.settings.sharpness / context.catalogue.space().spread) {}

  size_t size() const { return preferences_.tastes.size(); }
  const int16_t* query(size_t taste) const { return &preferences_.queries[taste * codes_.width()]; }
  float cosine(size_t taste, Slot slot) const { return codes_.cosine(query(taste), slot); }
  // Logits for a cosine of 1, before and after the user's gain.
  float shared_sharpness() const { return shared_sharpness_; }
  float sharpness() const { return shared_sharpness_ * preferences_.gain; }

  float weight() const { return weight_; }
  float bias(size_t taste) const { return weight_ * preferences_.tastes[taste].bias; }

  void match(std::span<const Slot> slots, Match* matches) const;
  SignEstimate estimate(size_t taste) const { return {query(taste), codes_.width(), 1, sharpness(), bias(taste)}; }
  SignEstimate estimate(size_t taste, const TasteChange& change) const {
    const TasteChange::Shift& shift = change.shifts[taste];
    return {change.difference(taste, codes_.width()), codes_.width(), shift.length, sharpness(), weight_ * shift.bias};
  }

 private:
  const Codes& codes_;
  const Preferences& preferences_;
  float weight_, shared_sharpness_;
};

}  // namespace pyrec
