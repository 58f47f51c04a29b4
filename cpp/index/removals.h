// The items that were removed lately. Feedback may still name them, and they may come back.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "base/pages.h"
#include "index/ids.h"

namespace pyrec {

// Ids are known by their hashes. Versions are the catalogue's.
class Removals {
 public:
  static constexpr size_t kFewestKept = 1024, kMostKept = 65536;

  // `extent` is the most items that the catalogue has held.
  void add(const Id& id, Slot slot, uint64_t version, size_t extent);
  // For an id that has just been added.
  void note_return(const Id& id, uint64_t version) {
    if (holds(id.hash())) last_return_ = version;
  }

  bool holds(uint64_t hash) const { return counts_.contains(hash); }
  bool any_since(uint64_t version) const { return last_removal_ > version; }
  bool any_returned_since(uint64_t version) const { return last_return_ > version; }
  bool since(Slot slot, uint64_t version) const { return slot < removed_at_.size() && removed_at_[slot] > version; }
  // The id that a slot had at a version, if it has been removed since and is still remembered.
  std::optional<uint64_t> id_at(Slot slot, uint64_t version) const;

  // Users learn of a removal when they next appear. One whose item is back must reach them all before it is forgotten.
  bool must_reach_users(const IdMap& ids) const;
  void note_reached_users() { reached_users_ = last_removal_; }

  void transfer(Archive& archive);
  size_t extent() const { return removed_at_.size(); }

 private:
  struct Removal {
    uint64_t hash, version;
    uint64_t earlier;  // the version at which the slot's previous item went
    void transfer(Archive& archive) { archive(hash, version, earlier); }
  };

  // One turnover's worth, so that later ones take no more memory.
  bool is_full(size_t extent) const { return latest_.size() >= std::clamp(extent, kFewestKept, kMostKept); }

  std::deque<Removal> latest_;  // oldest first
  std::unordered_map<uint64_t, uint32_t> counts_;
  Array<uint64_t> removed_at_;
  uint64_t last_removal_ = 0, last_return_ = 0, reached_users_ = 0;
};

}  // namespace pyrec
