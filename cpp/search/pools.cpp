#include "search/pools.h"

namespace pyrec {
namespace {

constexpr uint8_t kMostIdle = 6;       // updates: following so many costs about as much as opening a pool again
constexpr size_t kMostReleased = 512;  // items: the same goes for scoring so many that were held back

}  // namespace

Pool& Pools::for_filter(const ItemFilter& filter) {
  auto pool = std::ranges::find(filtered_, filter.key(), &Pool::filter_key);
  if (pool == filtered_.end()) {
    filtered_.reserve(std::min(filtered_.size() + 1, kMostFiltered));
    pool = filtered_.size() < kMostFiltered ? filtered_.emplace(filtered_.end())
                                            : std::ranges::max_element(filtered_, {}, &Pool::idle);
    pool->clear();
  }
  // What an earlier `since` lets in has never been looked at.
  if (pool->size() == 0 || filter.since() < pool->since || filter.released_after(pool->until).size() > kMostReleased) {
    *pool = plain;
    pool->filter_key = filter.key();
    pool->until = filter.until();
    pool->all_fit = false;
    pool->swept.fill({});
  }
  return *pool;
}

void Pools::drop_idle() {
  if (plain.size() && ++plain.idle > kMostIdle) plain = Pool();
  for (Pool& pool : filtered_) ++pool.idle;
  std::erase_if(filtered_, [](const Pool& pool) { return pool.idle > kMostIdle; });
  if (filtered_.empty()) filtered_ = Array<Pool>();
}

size_t Pools::bytes() const {
  size_t total = plain.bytes() + bytes_of(filtered_);
  for (const Pool& pool : filtered_) total += pool.bytes();
  return total;
}

void Pools::transfer(Archive& archive, size_t extent, size_t n_tastes) {
  plain.transfer(archive, extent, n_tastes);
  if (archive.version() == 1) return;
  auto n = static_cast<uint8_t>(filtered_.size());
  archive(n);
  archive.require(n <= kMostFiltered, "a user has too many pools");
  filtered_.resize(n);
  for (Pool& pool : filtered_) pool.transfer(archive, extent, n_tastes);
}

}  // namespace pyrec
