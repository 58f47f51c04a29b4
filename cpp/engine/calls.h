// What callers give the engine, and get from it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/ids.h"
#include "index/item_filter.h"
#include "model/feedback.h"
#include "policy/boosts.h"
#include "policy/quota.h"

namespace pyrec {

// Ids that own their text, so that they outlive the lock under which they were read.
class IdList {
 public:
  static IdList in_use(const IdMap& ids, size_t first, size_t end) {
    IdList list;
    for (size_t index = first; index < end; ++index)
      if (ids.in_use(static_cast<uint32_t>(index))) list.push_back(ids[static_cast<uint32_t>(index)]);
    return list;
  }

  void push_back(const Id& id) {
    if (id.is_text) texts_.resize(numbers_.size()), texts_.emplace_back(id.text);
    numbers_.push_back(id.number);
  }
  size_t size() const { return numbers_.size(); }
  bool has_text() const { return !texts_.empty(); }
  Id operator[](size_t i) const { return i < texts_.size() && texts_[i] ? Id(*texts_[i]) : Id(numbers_[i]); }
  void reserve(size_t n) { numbers_.reserve(n); }

 private:
  std::vector<int64_t> numbers_;
  std::vector<std::optional<std::string>> texts_;
};

struct Request {
  std::optional<size_t> k;   // the engine's slate size if unset
  std::vector<Id> excluded;  // unknown ids are ignored: the item may have expired
  Filter filter;
  bool exact = false;
  std::optional<double> now;  // the model's clock if unset
  std::vector<TagCap> caps;
  Boosts boosts;
  std::vector<std::pair<size_t, Id>> pins;  // by ascending position
  float diversity = 0;
  std::vector<ContextKey> context;

  bool is_plain() const { return !exact && !filter.active() && caps.empty() && !boosts.any() && diversity == 0; }
};

struct ScoredIds {
  IdList ids;
  std::vector<float> scores;
};

struct DrawnSlate {
  IdList ids;
  std::vector<double> chances;
};

struct ItemFacts {
  Tags tags;
  double time;  // NaN for none
  uint64_t fingerprint;
  Caption caption;
};

// What an event added to some items' counts, on another shard.
struct SharedEvent {
  IdList items;
  std::vector<float> clicks, showings, expected;
  std::optional<double> now;
};

// One clicked item, none (kNoItem), or a list that the caller owns.
class Clicked {
 public:
  Clicked(Id item = kNoItem) : one_(item) {}
  Clicked(int64_t item) : one_(item) {}
  explicit Clicked(std::span<const Id> items) : several_(items) {}

  std::span<const Id> items() const { return one_ == kNoItem ? several_ : std::span(&one_, 1); }

 private:
  Id one_;
  std::span<const Id> several_;
};

// What a user did with a slate. kNoItem in either list is padding.
struct Response {
  Id user;
  std::span<const Id> slate;
  Clicked clicked;
  std::optional<double> now = {};
  float weight = 1;
  bool from_outside = false;   // the slate holds just the clicked item, and was never shown
  bool skips_unknown = false;  // unknown items are passed over, as expired ones are
  Surface surface = Surface::kFeed;
  std::optional<size_t> seen = {};  // the places that came on screen
  Context context = {};
  bool is_backfill = false;  // it comes from an old log, while the model may be learning from the present
};

}  // namespace pyrec
