// The engine's constants. They are named so that a refit can choose some and a benchmark can switch parts off.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/archive.h"

namespace pyrec {

// name, default, least, most
// clang-format off
#define PYREC_SETTINGS(X) \
  X(exploration, 0.1f, 0, 100)   /* scales optimism and noise */ \
  X(effort, 1, 0.1f, 16)         /* scales the pool and the search */ \
  X(session_gap, 0, 0, 1e9f)     /* idle seconds after which a new session starts; 0 for never */ \
  X(sharpness, 0.85f, 0.01f, 10) /* logits for a cosine one spread higher */ \
  X(pull, 0.15f, 0, 4)           /* how far a click draws a taste, beside a history item's 1 */ \
  X(push, 0.9f, 0, 8)            /* the same for the slate's gradient */ \
  X(miss_mass, 0.2f, 0, 4)       /* how much a miss steadies a taste, beside a click's 1 */ \
  X(max_mass, 20, 1, 10000)      /* a taste never gets steadier than this, so it can drift */ \
  X(bare_mass, 20, 1, 10000)     /* the same for clicks that come without a slate */ \
  X(drift_resets, 0, 0, 1)       /* whether a new session undoes the drift of the last */ \
  X(max_tastes, 8, 1, 8) \
  X(split, 1.5f, -100, 100)      /* a click fewer spreads than this from every taste starts a new one */ \
  X(blend, 0.2f, 0, 1)           /* in a short history, a taste's weight for the others' items */ \
  X(share, 1, 0, 10)             /* logits for a taste with e times the history */ \
  X(bias_rate, 0.5f, 0, 10)      /* how fast tastes gain on each other */ \
  X(item_trust, 1, 0.01f, 1e6f)  /* the clicks' worth of trust in a prediction, against an item's own record */ \
  X(level_drift, 0.002f, 0, 1)   /* the variance that a user's level gains in a step */ \
  X(learn_position, 1, 0, 1)     /* whether position bias is allowed for */ \
  X(polish, 0.2f, 0, 100)        /* how far a refit lets a user's memory move their tastes */ \
  X(learn_taste_weight, 1, 0, 1) /* whether the taste's weight is learned, or stays 1 */ \
  X(use_appeal, 1, 0, 1)         /* these switch terms off, for ablations */ \
  X(use_taste, 1, 0, 1) \
  X(use_memory, 1, 0, 1) \
  X(use_state, 1, 0, 1) \
  X(use_ranker, 1, 0, 1) \
  X(use_trend, 1, 0, 1) \
  X(use_freshness, 1, 0, 1) \
  X(use_co_reading, 1, 0, 1) \
  X(use_tag, 1, 0, 1) \
  X(use_featured, 1, 0, 1) \
  X(optimism, 3, -10, 10)        /* logits for an item never shown, at exploration 1 */
// clang-format on

struct Settings {
#define PYREC_FIELD(name, value, least, most) float name = value;
  PYREC_SETTINGS(PYREC_FIELD)
#undef PYREC_FIELD

  static std::vector<std::string> names();
  float get(std::string_view name) const;
  void set(std::string_view name, double value);
  // Stored by name, so that files outlive changes to the list.
  void transfer(Archive& archive);
};

}  // namespace pyrec
