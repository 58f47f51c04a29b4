#include "index/removals.h"

#include <algorithm>
#include <utility>

namespace pyrec {

void Removals::add(const Id& id, Slot slot, uint64_t version, size_t extent) {
  removed_at_.resize(extent);
  if (is_full(extent)) {
    if (--counts_[latest_.front().hash] == 0) counts_.erase(latest_.front().hash);
    latest_.pop_front();
  }
  latest_.push_back({id.hash(), version, std::exchange(removed_at_[slot], version)});
  ++counts_[id.hash()];
  last_removal_ = version;
}

std::optional<uint64_t> Removals::id_at(Slot slot, uint64_t version) const {
  for (uint64_t wanted = removed_at_[slot];;) {
    const auto removal = std::ranges::lower_bound(latest_, wanted, {}, &Removal::version);
    if (removal == latest_.end() || removal->version != wanted) return {};
    if (removal->earlier <= version) return removal->hash;
    wanted = removal->earlier;
  }
}

bool Removals::must_reach_users(const IdMap& ids) const {
  return is_full(ids.extent()) && latest_.front().version > reached_users_ &&
         ids.find_hash(latest_.front().hash) != IdMap::kMissing;
}

void Removals::transfer(Archive& archive) {
  archive(removed_at_);
  if (archive.version() >= 3) {
    archive(latest_, last_return_, reached_users_);
  } else {
    std::vector<uint64_t> hashes;
    archive(hashes);
    for (const uint64_t hash : hashes) latest_.push_back({hash, 0, 0});
  }
  if (!archive.reading()) return;
  last_removal_ = removed_at_.empty() ? 0 : std::ranges::max(removed_at_);
  for (const Removal& removal : latest_) {
    archive.require(removal.earlier < removal.version || removal.earlier == 0, "a removal is wrong");
    ++counts_[removal.hash];
  }
}

}  // namespace pyrec
