// What all users share.
#pragma once

#include "model/terms.h"

namespace pyrec {

enum class Repeat : uint8_t { kNever, kLearn };

// The part that updates and settings change.
struct Parameters {
  Repeat repeat = Repeat::kNever;
  Settings settings;
  ExposureEffects effects;
  Terms terms;

  void transfer(Archive& archive) {
    archive(repeat, settings, effects, terms);
    archive.require(repeat <= Repeat::kLearn, "its options are wrong");
  }
};

struct Model : Parameters {
  Catalogue catalogue;
};

}  // namespace pyrec
