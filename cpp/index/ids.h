// Callers' ids, and the dense indices that stand for them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pages.h"
#include "io/archive.h"

namespace pyrec {

// An integer, or a view of UTF-8 text. 1 and "1" differ.
struct Id {
  Id(int64_t value = -1) : number(value) {}
  explicit Id(std::string_view value);

  bool operator==(const Id&) const = default;
  uint64_t hash() const { return mix(static_cast<uint64_t>(number)); }
  std::string quoted() const;

  int64_t number;  // for text, a negative hash of it
  bool is_text = false;
  std::string_view text;
};

inline const Id kNoItem{-1};

class IdMap {
 public:
  static constexpr uint32_t kMissing = ~0u;

  uint32_t find(const Id& id) const {
    // Ids are often their own indices, which spares a cache miss.
    if (static_cast<uint64_t>(id.number) < numbers_.size() && number(id.number) == id.number)
      return static_cast<uint32_t>(id.number);
    return cells_.empty() ? kMissing : cells_[cell_of(id)];
  }

  // By `Id::hash` alone.
  uint32_t find_hash(uint64_t hash) const;
  // Many lookups are quicker if each first asks for its cell, and then for what that names.
  void fetch_cell(const Id& id) const {
    if (strays_) prefetch(&cells_[id.hash() & (cells_.size() - 1)]);
  }
  void fetch_entry(const Id& id) const {
    if (const uint32_t index = strays_ ? cells_[id.hash() & (cells_.size() - 1)] : kMissing; index != kMissing)
      fetch(index);
  }

  void fetch_all(std::span<const Id> ids) const {
    for (const Id& id : ids) fetch_cell(id);
    for (const Id& id : ids) fetch_entry(id);
  }

  // Gives a new id the lowest free index.
  uint32_t add(const Id& id);
  void remove(uint32_t index);

  // Text stays valid until the map changes.
  Id operator[](uint32_t index) const {
    Id id(number(index));
    if (id.number < 0 && kinds_[index] == kText) {
      id.is_text = true;
      id.text = texts_[index];
    }
    return id;
  }

  bool in_use(uint32_t index) const { return kinds_[index] != kFree; }
  size_t size() const { return extent() - free_.size(); }
  size_t extent() const { return numbers_.size(); }
  bool has_text() const { return text_count_ > 0; }
  void fetch(uint32_t index) const {
    if (strays_) prefetch(&numbers_[index]);
  }
  void transfer(Archive& archive);

 private:
  enum Kind : uint8_t { kFree, kNumber, kText };

  int64_t number(int64_t index) const { return strays_ ? numbers_[index] : index; }
  size_t cell_of(const Id& id) const;
  bool rehash(size_t room);

  Array<int64_t> numbers_;  // -1 where free
  Array<uint8_t> kinds_;
  std::vector<std::string> texts_;  // only as long as the last text id needs
  Array<uint32_t> cells_;           // open addressing
  std::vector<uint32_t> free_;      // a min-heap
  size_t text_count_ = 0;
  size_t strays_ = 0;  // the indices that are not their own ids
};

}  // namespace pyrec
