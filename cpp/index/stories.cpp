#include "index/stories.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "index/beam.h"
#include "index/ids.h"

namespace pyrec {
namespace {

// Cosines. Most rewordings of a news story lie above the first, and two reports on one subject seldom reach it.
constexpr float kCopy = 0.843f, kVerbatim = 0.999f;
// With few dimensions, unrelated items come that near by chance. A copy must lie this many deviations beyond chance.
constexpr float kCopyBeyondChance = 8;
constexpr size_t kBreadth = 16;

}  // namespace

void Stories::begin(Copies rule, const Codes& codes, const Graph& graph, size_t dimension) {
  rule_ = rule;
  if (!is_on()) return;
  least_cosine_ = std::clamp(std::tanh(kCopyBeyondChance / std::sqrt(static_cast<float>(dimension))), kCopy, kVerbatim);
  entries_.assign(codes.size(), kShared);
  texts_.resize(codes.size());
  regroup(codes, graph);
}

void Stories::regroup(const Codes& codes, const Graph& graph) {
  const Array<uint32_t> before = std::exchange(entries_, Array<uint32_t>(entries_.size(), kUnplaced));
  members_.clear();
  // Among hundreds of identical items, a search may find only those that have yet to be placed.
  std::unordered_map<int64_t, Slot> by_code;
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    if (!codes.live(slot)) continue;
    entries_[slot] = before[slot] & kShared ? next_entry() : before[slot];
    const std::string_view code(reinterpret_cast<const char*>(codes.code(slot)), codes.width());
    const auto [first, is_new] = by_code.try_emplace(Id(code).number, slot);
    is_new ? join_nearest(codes, graph, slot) : join(slot, first->second, 1);
  }
}

void Stories::insert(const Codes& codes, const Graph& graph, Slot slot, bool is_new) {
  if (!is_on()) return;
  entries_.resize(codes.size(), kUnplaced);
  texts_.resize(codes.size());
  const uint32_t fresh = next_entry();  // always drawn, so that shards number their stories alike
  if (is_new || is_shared(slot)) remove(slot), entries_[slot] = fresh;
  join_nearest(codes, graph, slot);
}

void Stories::remove(Slot slot) {
  if (!is_shared(slot)) return;
  std::erase(members_[of(slot)], slot);
  if (members_[of(slot)].empty()) members_.erase(of(slot));
  entries_[slot] = kUnplaced;
}

bool Stories::links_to_copy(const Codes& codes, const Graph& graph, Slot slot) const {
  int16_t query[kMaxDimension];
  codes.as_query(slot, query);
  const auto chosen = graph.links(slot).first(Graph::kChosen);
  for (const Slot link : chosen) codes.fetch(link);
  return std::ranges::any_of(chosen,
                             [&](Slot link) { return link != slot && codes.cosine(query, link) >= least_cosine_; });
}

bool Stories::join(Slot slot, Slot copy, float cosine) {
  const uint32_t entry = entries_[copy];
  if (entry == kUnplaced || (entry & kThird && cosine < kVerbatim)) return false;
  std::vector<Slot>& members = members_[of(copy)];
  if (!is_shared(copy)) members.push_back(copy);
  members.push_back(slot);
  entries_[copy] |= kShared;
  entries_[slot] = entry | kShared | (cosine >= kVerbatim ? 0 : entry & kSecond ? kThird : kSecond);
  return true;
}

bool Stories::join_nearest(const Codes& codes, const Graph& graph, Slot slot) {
  if (!links_to_copy(codes, graph, slot)) return false;
  for (const Neighbour& near : nearest_to(slot, codes, graph, graph.links(slot), kBreadth))
    if (near.cosine >= least_cosine_ && join(slot, near.slot, near.cosine)) return true;
  return false;
}

void Stories::transfer(Archive& archive, size_t extent) {
  archive(least_cosine_, count_, entries_);
  if (archive.version() >= 3) {
    archive(rule_, texts_);
  } else {
    rule_ = least_cosine_ > 0 ? Copies::kNear : Copies::kShown;
    texts_.resize(entries_.size());
  }
  archive.require(least_cosine_ >= 0 && least_cosine_ <= 1 && rule_ <= Copies::kNear &&
                      entries_.size() == (is_on() ? extent : 0) && texts_.size() == entries_.size(),
                  "the stories are wrong");
}

// Only the commands record fingerprints, and they hid copies unasked.
void Stories::upgrade(std::span<const uint64_t> fingerprints) {
  if (!is_on() || fingerprints.empty()) return;
  rule_ = Copies::kVerbatim;
  for (Slot slot = 0; slot < texts_.size(); ++slot)
    set_text(slot, slot < fingerprints.size() && fingerprints[slot] ? fingerprints[slot] : mix(slot));
}

void Stories::list_members(const Codes& codes) {
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    if (!codes.live(slot)) entries_[slot] = kUnplaced;
    if (is_shared(slot)) members_[of(slot)].push_back(slot);
  }
}

}  // namespace pyrec
