// Everything that the engine keeps about one user.
#pragma once

#include "item_memory.h"
#include "locks.h"
#include "pool.h"
#include "slate_log.h"

namespace pyrec {

constexpr size_t kMaxHistory = 1024, kRecentSteps = 256;

struct Taste {
  float bias;  // logits, beside the user's other tastes
  float mass;  // the evidence so far, in clicks: the more, the less the taste moves
};

// What a user likes, and how readily they click.
struct Outlook {
  Array<int16_t> queries;  // a unit vector for each taste, end to end
  Array<Taste> tastes;
  float gain = 1;            // on the shared sharpness: a well-known taste says more
  float level = 0;           // logits added to every item against not clicking
  float level_variance = 0;  // 0 until the first slate

  void transfer(Archive& archive, size_t width);
};

// What the click model believes about a user.
struct Beliefs : Outlook {
  uint32_t step = 0, visit_start = 0;
  ItemMemory memory;
  Outlook lasting;  // where drift ends with the visit: the outlook early in this one, to which the next returns

  size_t bytes() const { return bytes_of(queries, tastes, lasting.queries, lasting.tastes) + memory.bytes(); }
};

struct User {
  SpinLock lock;
  uint32_t space_version = 0;      // the refit that the beliefs are expressed in
  uint64_t catalogue_version = 0;  // the last change that this state reflects
  uint64_t random = 0;             // advances with every random slate
  Beliefs beliefs;
  Pool pool;
  SlateLog log;
  Array<Slot> history;        // the latest kMaxHistory items given to add_user
  Array<Slot> old_clicks;     // sorted: clicks that memory has dropped but that are still barred
  Array<Slot> recent_clicks;  // by step, in a ring: items that may soon be worth repeating

  // False only for an item of which the user has no record.
  bool may_know(Slot slot) const { return beliefs.memory.may_hold(slot) | !old_clicks.empty(); }
  size_t bytes() const;
  // Forgets the items for which `gone` holds.
  template <class Test>
  void forget(Test gone) {
    beliefs.memory.erase_if([&](const Trace& trace) { return gone(trace.slot); });
    log.erase_if(gone);
    if (std::erase_if(history, gone)) log.mark_incomplete();
    std::erase_if(old_clicks, gone);
    for (Slot& slot : recent_clicks)
      if (slot != kNoSlot && gone(slot)) slot = kNoSlot;
  }
  void transfer(Archive& archive, size_t extent, size_t width);
};

}  // namespace pyrec
