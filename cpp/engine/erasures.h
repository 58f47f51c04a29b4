// The users who were removed for good, so that late feedback does not bring them back. It keeps no ids, but short
// hashes.
#pragma once

#include <deque>
#include <unordered_map>

#include "index/ids.h"

namespace pyrec {

class Erasures {
 public:
  static constexpr size_t kKept = 1'000'000;

  // How often the id was erased.
  uint32_t count(const Id& id) const {
    const auto found = counts_.find(key_of(id));
    return found == counts_.end() ? 0 : found->second;
  }
  void add(const Id& id) { add_key(key_of(id)); }
  void clear(const Id& id) {
    if (counts_.erase(key_of(id))) std::erase(order_, key_of(id));
  }

  void transfer(Archive& archive) {
    std::vector<uint64_t> keys(order_.begin(), order_.end());
    archive(keys);
    for (size_t i = 0; archive.reading() && i < keys.size(); ++i) add_key(keys[i]);
  }

 private:
  static uint64_t key_of(const Id& id) { return id.hash() >> 12; }
  void add_key(uint64_t key) {
    order_.push_back(key);
    ++counts_[key];
    if (order_.size() <= kKept) return;
    if (--counts_[order_.front()] == 0) counts_.erase(order_.front());
    order_.pop_front();
  }

  std::unordered_map<uint64_t, uint32_t> counts_;
  std::deque<uint64_t> order_;
};

}  // namespace pyrec
