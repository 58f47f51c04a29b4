// What a user did at one step, and what the model makes of it.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/basics.h"

namespace pyrec {

constexpr float kMaxClickWeight = 100;
constexpr size_t kMaxContext = 16;  // names in one call

// One entry of a context, such as a country, by its hashes.
struct ContextKey {
  uint64_t name, value;
};
using Context = std::span<const ContextKey>;

// Where a slate was shown. Each has an attention of its own.
enum class Surface : uint8_t {
  kFeed,
  kSeenFeed,  // a feed that reports the places that came on screen
  kLogged,    // another system chose the slate
  kRelated,   // the lists that are no feed
  kSearch,
  kTrending,
  kRanked,
};
constexpr size_t kSurfaces = 7;

struct Feedback {
  bool any_click() const { return !clicks.empty(); }
  bool was_clicked(size_t position) const { return std::ranges::binary_search(clicks, position); }
  size_t place(size_t position) const { return places.empty() ? position : places[position]; }
  // No weight makes one user count for more than one.
  float shared_weight() const { return std::min(weight, 1.0f); }
  Slot last_click() const { return any_click() ? slate[clicks.back()] : kNoSlot; }
  // Whether someone else decided what the user met.
  bool is_from_outside() const { return bare || surface == Surface::kLogged; }

  std::span<const Slot> slate;
  std::span<const uint32_t> clicks;  // positions in the slate, ascending
  bool bare = false;                 // a click whose alternatives are unknown; the slate holds just that item
  float weight = 1;                  // the strength of each click
  Surface surface = Surface::kFeed;
  Context context = {};
  std::span<const uint32_t> places = {};  // on the page, where it also held items that are not in `slate`
};

// What an event adds to an item's counts, which all users share.
struct Counted {
  Slot slot;
  float clicks;
  float showings;  // in the clicks that an ordinary item would have had
  float expected;  // the clicks that this one would have had, without its appeal
};

// An event without its user, for the other shards of a service.
struct CountedEvent {
  std::vector<Counted> items;
  std::optional<double> now;
  uint64_t catalogue_version;
};

// One shown item as the click model saw it.
struct Impression {
  Slot slot;
  uint8_t taste;
  bool clicked;
  float utility;    // of that taste, in logits, before its weight
  float attention;  // of its place
  float chance;     // of a click, as predicted
  float share;      // of the slate's clicks: what happened if there was one, or else a part of what was predicted
  float novelty;    // the share of a surprise that the item's record does not absorb
  float exposure;   // times the item's odds, the clicks that were to be expected
  // What the showing counts for in all that users share. It falls with each one, and is 0 once they have clicked the
  // item, so that one user counts about once.
  float voice;
  uint8_t situation;
  float unfatigued;  // the chance, had that situation no effect
};

}  // namespace pyrec
