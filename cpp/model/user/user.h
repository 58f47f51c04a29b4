// What the model knows about one user.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/fast_math.h"
#include "model/user/blocklist.h"
#include "model/user/item_memory.h"
#include "model/user/reading.h"

namespace pyrec {

constexpr size_t kMaxHistory = 1024;  // items
constexpr size_t kRecentSteps = 256;  // reach back to the longest lag of a repeat

struct Taste {
  float bias;  // logits, beside the user's other tastes
  float mass;  // the evidence so far, in clicks: the more, the less the taste moves

  void transfer(Archive& archive) { archive(bias, mass); }
};

// What a user likes, and how readily they click.
struct Preferences {
  Array<int16_t> queries;  // a unit vector for each taste, end to end
  Array<Taste> tastes;
  float gain = 1;            // on the shared sharpness: a well-known taste says more
  float level = 0;           // logits: how much more readily than others they click
  float level_variance = 0;  // 0 until the first slate

  void transfer(Archive& archive, size_t width);
};

// All that is learned from a user's feedback. A refit learns it anew.
struct Profile : Preferences {
  uint32_t step = 0, session_start = 0;
  ItemMemory memory;
  Preferences lasting;  // where drift ends with the session: those early in this one, to which the next returns

  size_t bytes() const { return bytes_of(queries, tastes, lasting.queries, lasting.tastes) + memory.bytes(); }
};

struct User {
  Profile profile;
  Reading reading;
  Blocklist blocklist;
  Array<Slot> history;        // the latest kMaxHistory items given as history
  uint16_t n_uncounted = 0;   // the last of those, whose pairs no refit has counted yet
  Array<Slot> old_clicks;     // sorted: clicks that memory has dropped but that are still barred
  Array<Slot> recent_clicks;  // by step, in a ring: items that may soon be worth repeating

  bool has_clicked(Slot slot) const {
    const ItemRecord* record = profile.memory.find(slot);
    return (record && record->ever_clicked) || std::ranges::binary_search(old_clicks, slot);
  }

  // Every item for which that holds, in order.
  std::vector<Slot> clicked_items() const;

  // Forgets the items for which `gone` holds.
  template <class Test>
  void forget(Test gone) {
    profile.memory.erase_if([&](const ItemRecord& record) { return gone(record.slot); });
    std::erase_if(history, gone);
    std::erase_if(old_clicks, gone);
    std::erase_if(blocklist.items, gone);
    std::erase_if(reading.clicks, [&](const Reading::Click& click) { return gone(click.slot); });
    std::ranges::replace_if(recent_clicks, [&](Slot slot) { return slot != kNoSlot && gone(slot); }, kNoSlot);
  }
  size_t bytes() const {
    return profile.bytes() + bytes_of(history, old_clicks, recent_clicks, reading.clicks, reading.tags,
                                      blocklist.dislikes, blocklist.items, blocklist.editions, blocklist.removed_clicks,
                                      blocklist.removed_blocks);
  }
  void transfer(Archive& archive, size_t extent, size_t width);
};

}  // namespace pyrec
