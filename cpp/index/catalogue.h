// The items: their ids, codes, graph and labels, and a record of what changed.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "index/cells.h"
#include "index/codes.h"
#include "index/graph.h"
#include "index/ids.h"
#include "index/labels.h"
#include "index/projection.h"
#include "index/removals.h"
#include "index/stories.h"

namespace pyrec {

// The items as they are scored and searched. A refit replaces it whole.
struct Space {
  // Leaves the part of a vector that is text.
  void drop_factors(std::span<float> vector) const;
  // Turns the unit vector of an item's new text into the item's, with the factors that it has.
  void keep_factors(Slot slot, std::span<float> text) const;
  float text_length(Slot slot) const { return slot < text_lengths.size() ? text_lengths[slot] : 1; }

  Codes codes;
  Graph graph;
  Cells cells;
  std::vector<float> metric;  // takes a new item's vector here; empty before the first refit
  // Orthonormal rows: the directions that hold the factors of co-reading. The others hold the text.
  std::vector<float> factor_axes;
  std::vector<float> text_lengths;  // of the items' unit vectors, once there are factors
  float spread = 0;
};

// What a refit makes a space from.
struct FittedSpace {
  std::span<const int16_t> rows;  // a direction for each slot, or zeros
  std::vector<float> metric, factor_axes = {};
  std::span<const uint32_t> draft = {};  // the same number of links for each slot, if the present ones are of no use
};

class Catalogue {
 public:
  static constexpr size_t kChangesKept = 2048;

  Catalogue() = default;
  // `links` has the same number of links for each item, from an HNSW index over the vectors or an approximation.
  Catalogue(Matrix vectors, std::span<const Id> ids, const NewLabels& labels, std::span<const uint32_t> links);

  // Throws what the constructor would, before the caller spends time on the links.
  static void check(Matrix vectors, std::span<const Id> ids, const NewLabels& labels);
  void check_additions(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) const;

  // The part of `put` that only reads, for a checked row that is to follow `n_before` others.
  struct Placement {
    std::vector<float> vector;
    Graph::Insertion links;
  };
  Placement place(Matrix vectors, std::span<const Id> ids, size_t row, size_t n_before) const;
  // Adds the row, or replaces the item with its id. `since` has the slots of those others. Returns its own.
  Slot put(Matrix vectors, std::span<const Id> ids, const NewLabels& labels, size_t row, Placement placement,
           std::span<const Slot> since);
  void remove(Slot slot);
  // Gives an item those of a checked row's labels that are given.
  void relabel(Slot slot, const NewLabels& labels, size_t row);
  // From now on, items are grouped into stories. It must come before any change.
  void find_copies(Copies rule, Matrix vectors);
  // A digest of what an item was made from, by which a caller tells whether that has changed. 0 is none.
  uint64_t fingerprint(Slot slot) const { return slot < fingerprints_.size() ? fingerprints_[slot] : 0; }
  void set_fingerprint(Slot slot, uint64_t value);
  Caption caption(Slot slot) const { return slot < captions_.size() ? captions_[slot] : Caption(); }
  void set_caption(Slot slot, Caption caption);
  // May run beside calls that read. It passes over a free slot.
  void set_standing(Slot slot, const Standing& standing) {
    if (codes().live(slot)) space_.codes.set_standing(slot, standing);
  }

  Slot slot_of(const Id& id) const {
    const uint32_t slot = ids_.find(id);
    if (slot == IdMap::kMissing) refuse_unknown(id);
    return slot;
  }

  // Whether an item has this id in the other type, as 7 is to "7".
  bool has_twin(const Id& id) const;

  // Whether the id is one of those removed lately. Feedback on a slate may well arrive after its items expire.
  bool has_expired(const Id& id) const { return ids_.find(id) == IdMap::kMissing && removals_.holds(id.hash()); }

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

  // Builds the space of a refit, and leaves this one as it is.
  Space fitted_space(FittedSpace fitted) const;
  // Items keep their standing. Leaves the old space in the argument, to be freed outside any lock.
  void swap_space(Space& space);

  // The first items say little about the centre of a catalogue that grows or drifts. Once enough have come to repay
  // the time, this checks it, and returns the items in a better space if the present one has fallen behind.
  struct Recentred {
    Projection projection;
    Space space;
    std::vector<float> shift;  // the direction in which the items lay off the centre, as a unit vector
  };
  size_t puts_until_check() const;  // at least
  std::optional<Recentred> recentred() const;
  // Follows each check, with its result.
  void swap_centre(std::optional<Recentred>& better);

  // Users catch up with changes when they next appear. `version` counts the changes; the latest are kept.
  uint64_t version() const { return version_; }
  Slot changed(uint64_t version) const { return changes_[version % kChangesKept]; }
  const Removals& removals() const { return removals_; }
  void note_removals_reached_users() { removals_.note_reached_users(); }

  void transfer(Archive& archive);

 private:
  [[noreturn]] void refuse_unknown(const Id& id) const;
  void erase_code(Slot slot);
  // Codes each item by write(slot, vector), and links them anew.
  Space recoded(std::vector<float> metric, std::vector<float> factor_axes,
                const std::function<void(Slot, std::span<float>)>& write, std::span<const uint32_t> draft = {}) const;
  void record(Slot slot) { changes_[version_++ % kChangesKept] = slot; }

  IdMap ids_;
  Labels labels_;
  Projection projection_;
  Space space_;
  Stories stories_;
  Array<uint64_t> fingerprints_;
  std::vector<Caption> captions_;
  uint64_t version_ = 0;
  std::vector<Slot> changes_ = std::vector<Slot>(kChangesKept);
  Removals removals_;
  uint64_t n_unchecked_ = 0;  // items put since the centre was last checked
};

}  // namespace pyrec
