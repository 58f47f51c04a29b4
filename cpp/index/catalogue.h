// The items: their ids, codes, graph and labels, and a record of what changed.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "index/cells.h"
#include "index/codes.h"
#include "index/graph.h"
#include "index/ids.h"
#include "index/labels.h"
#include "index/projection.h"
#include "index/stories.h"

namespace pyrec {

// The items as they are scored and searched. A refit replaces it whole.
struct Space {
  Codes codes;
  Graph graph;
  Cells cells;
  std::vector<float> metric;  // takes a new item's vector here; empty before the first refit
  float spread = 0;
};

class Catalogue {
 public:
  static constexpr size_t kChangesKept = 2048, kFewestExpiredKept = 1024, kMostExpiredKept = 65536;

  Catalogue() = default;
  // `links` has the same number of links for each item, from an HNSW index over the vectors or an approximation.
  Catalogue(Matrix vectors, std::span<const Id> ids, const NewLabels& labels, std::span<const uint32_t> links);

  // Throws what the constructor would, before the caller spends time on the links.
  static void check(Matrix vectors, std::span<const Id> ids, const NewLabels& labels);
  void check_additions(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) const;

  // Adds a checked row, or replaces the item with its id. Returns its slot.
  Slot put(Matrix vectors, std::span<const Id> ids, const NewLabels& labels, size_t row);
  void remove(Slot slot);
  // Gives an item those of a checked row's labels that are given.
  void relabel(Slot slot, const NewLabels& labels, size_t row);
  // From now on, items are grouped into stories. It must come before any change.
  void find_copies() { stories_.begin(codes(), graph(), projection_.dimension()); }
  // A digest of what an item was made from, by which a caller tells whether that has changed. 0 is none.
  uint64_t fingerprint(Slot slot) const { return slot < fingerprints_.size() ? fingerprints_[slot] : 0; }
  void set_fingerprint(Slot slot, uint64_t value);
  // May run beside calls that read. It passes over a free slot.
  void set_appeal(Slot slot, float appeal) {
    if (codes().live(slot)) space_.codes.set_appeal(slot, appeal);
  }

  Slot slot_of(const Id& id) const {
    const uint32_t slot = ids_.find(id);
    if (slot == IdMap::kMissing) refuse_unknown(id);
    return slot;
  }

  // Whether an item has this id in the other type, as 7 is to "7".
  bool has_twin(const Id& id) const;

  // Whether the id is one of those removed lately. Feedback on a slate may well arrive after its items expire.
  bool has_expired(const Id& id) const {
    return ids_.find(id) == IdMap::kMissing && std::ranges::find(expired_, id.hash()) != expired_.end();
  }

  // A caller's vector as a unit vector of the current space, and an item's as a caller's.
  std::vector<float> placed(const float* vector) const;
  std::vector<float> vector_of(Slot slot) const;

  const IdMap& ids() const { return ids_; }
  const Stories& stories() const { return stories_; }
  const Labels& labels() const { return labels_; }
  const Projection& projection() const { return projection_; }
  const Space& space() const { return space_; }
  const Codes& codes() const { return space_.codes; }
  const Graph& graph() const { return space_.graph; }

  // Builds the space of a refit, and leaves this one as it is. `rows` has a direction for each slot.
  Space fitted_space(std::vector<float> metric, std::span<const int16_t> rows) const;
  // Items keep their appeal. Leaves the old space in the argument, to be freed outside any lock.
  void swap_space(Space& space);

  // Users catch up with changes when they next appear. `version` counts the changes; the latest are kept.
  uint64_t version() const { return version_; }
  Slot changed(uint64_t version) const { return changes_[version % kChangesKept]; }
  bool any_removed_since(uint64_t version) const { return last_removal_ > version; }
  bool removed_since(Slot slot, uint64_t version) const {
    return slot < removed_at_.size() && removed_at_[slot] > version;
  }

  void transfer(Archive& archive);

 private:
  [[noreturn]] void refuse_unknown(const Id& id) const;
  void erase_code(Slot slot);
  void record(Slot slot) { changes_[version_++ % kChangesKept] = slot; }

  IdMap ids_;
  Labels labels_;
  Projection projection_;
  Space space_;
  Stories stories_;
  Array<uint64_t> fingerprints_;
  uint64_t version_ = 0, last_removal_ = 0;
  std::vector<Slot> changes_ = std::vector<Slot>(kChangesKept);
  Array<uint64_t> removed_at_;
  Array<uint64_t> expired_;  // hashes of ids, oldest first
};

}  // namespace pyrec
