// What all users share.
#pragma once

#include "model/crowd/crowd.h"

namespace pyrec {

enum class Repeat : uint8_t { kNever, kLearn };

// The part that updates and settings change.
struct Parameters {
  Repeat repeat = Repeat::kNever;
  Settings settings;
  ExposureEffects effects;
  Crowd crowd;
  Terms terms;

  void transfer(Archive& archive, Catalogue& catalogue) {
    archive(repeat, settings, effects, catalogue);
    archive.require(repeat <= Repeat::kLearn, "its options are wrong");
    if (archive.version() == 1) return crowd.begin(catalogue);
    crowd.transfer(archive, catalogue);
    terms.transfer(archive, catalogue.codes().size());
  }
};

struct Model : Parameters {
  Catalogue catalogue;
};

}  // namespace pyrec
