// What works in each context, such as a country or a device. For one value of it:
//
//   tags(i)    = the mean over the item's tags of log((clicks + a) / (expected clicks + a))
//   subject(i) = x_i . sum over showings of (clicked - chance) x / (b * (expected clicks + c))
//
// Each name has a learned weight on both, so a name that says nothing comes to count for nothing.
#pragma once

#include <memory>

#include "index/catalogue.h"
#include "model/crowd/coefficient.h"
#include "model/crowd/counts.h"
#include "model/feedback.h"

namespace pyrec {

class Contexts {
 public:
  static constexpr size_t kValues = 1024;  // those that are used least make room

  // Adds the weighted lifts of some items.
  void add_lifts(const Catalogue& catalogue, ContextKey key, std::span<const Slot> slots, float* lifts) const;
  // `counted` has the clicks that were to be expected with those lifts.
  void learn(const Catalogue& catalogue, ContextKey key, std::span<const Impression> shown,
             std::span<const Counted> counted);
  // For a click without a slate. Everyone's latest clicks stand in for what the user passed over, as in
  // noise-contrastive estimation (Gutmann and Hyvärinen 2010).
  void learn_click(const Catalogue& catalogue, Context context, Counted click, std::span<const Slot> others);
  // Takes what is known of subjects to a new space.
  void carry(const std::function<void(std::span<float>)>& carry);

  void transfer(Archive& archive, size_t width);

 private:
  static constexpr size_t kWays = 4, kNames = 64, kTags = 256;

  struct Tag : Counts {
    void transfer(Archive& archive) { archive(key, clicks, expected, lift); }
    TagKey key = 0;
    float lift = 0;
  };
  struct Value : Counts {
    void aim();

    uint64_t key = 0;
    float uses = 0;         // clicks, less those of the values that wanted its place
    std::vector<Tag> tags;  // by the hash of the tag
    std::vector<float> sum;
    std::vector<int16_t> direction;  // of the sum, as of its last click
    float length = 0;
  };
  struct Name {
    void transfer(Archive& archive) { archive(tags, subject); }
    Coefficient tags{0.7f, 0.5f, 1.5f}, subject{0.3f, 0.5f, 3};
  };

  static size_t name_of(ContextKey key) { return key.name % kNames; }
  const Value* find(ContextKey key) const;
  Value* admit(ContextKey key, size_t width);
  static float tag_lift(const Value& value, const TagKeys& keys);
  static void subject_lifts(const Value& value, const Space& space, std::span<const Slot> slots, float* lifts);

  std::vector<Value> values_;
  std::array<Name, kNames> names_;
};

}  // namespace pyrec
