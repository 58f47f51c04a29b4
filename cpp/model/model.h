// What all users share.
#pragma once

#include "model/crowd/crowd.h"
#include "model/ranker/ranker.h"
#include "model/settings.h"

namespace pyrec {

enum class Repeat : uint8_t { kNever, kLearn };

// The part that updates and settings change.
struct Parameters {
  Repeat repeat = Repeat::kNever;
  Settings settings;
  Crowd crowd;
  Ranker ranker;
};

struct Model : Parameters {
  Catalogue catalogue;
  mutable FairSharedLock lock;  // guards the crowd and the ranker, and is taken after a user's
};

}  // namespace pyrec
