#include "retrieve/pools.h"

namespace pyrec {
namespace {

constexpr uint8_t kMostIdle = 6;       // updates: following so many costs about as much as opening a pool again
constexpr size_t kMostReleased = 512;  // items: the same goes for scoring so many that were held back

// A search can start again, so the pools of formats 1 and 2 are read past.
void skip_earlier_pools(Archive& archive, size_t n_tastes) {
  const auto skip_pool = [&] {
    using Words = std::vector<uint32_t>;
    archive.skip<Words, Words, Words, std::vector<uint8_t>, float, std::array<Slot, kMaxTastes>, uint8_t>();
    if (archive.version() == 1) return;
    archive.skip<float, std::array<uint8_t, 3>, uint64_t, double, double, uint16_t, Words>();
    for (size_t taste = 0; taste < n_tastes; ++taste) archive.skip<Swept>();
  };
  skip_pool();
  uint8_t n_filtered = 0;
  if (archive.version() == 2) archive(n_filtered);
  while (n_filtered--) skip_pool();
}

}  // namespace

Pool& Pools::for_filter(const ItemFilter& filter) {
  auto pool = std::ranges::find(filtered_, filter.key(), &Pool::filter_key);
  if (pool == filtered_.end()) {
    filtered_.reserve(std::min(filtered_.size() + 1, kMostFiltered));
    pool = filtered_.size() < kMostFiltered ? filtered_.emplace(filtered_.end())
                                            : std::ranges::max_element(filtered_, {}, &Pool::idle);
    *pool = {};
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

void Pool::transfer(Archive& archive, size_t extent, size_t n_queries) {
  archive(slots, scores, variances);
  archive.packed(marks);
  archive(clicked, clicked_query, idle, depth, n_excluded, filter_key, since, until, excluded);
  for (Swept& sweep : std::span(swept).first(n_queries)) archive(sweep);
  archive.require(std::ranges::all_of(excluded, [=](Slot slot) { return slot < extent; }) &&
                      (clicked == kNoSlot || (clicked < extent && clicked_query < n_queries)),
                  "a search is wrong");
  each_column([&](auto& column) { archive.require(column.size() == size(), "a pool is ragged"); });
  archive.require(size() <= kMaxRanked, "a pool is too long");
  for (size_t i = 0; archive.reading() && i < size(); ++i)
    archive.require(slots[i] < extent && marks[i].query() < n_queries && !std::isnan(scores[i]) && variances[i] >= 0 &&
                        variances[i] < INFINITY && find(slots[i]) == i,
                    "a candidate is wrong");
}

void Pools::transfer(Archive& archive, size_t extent, size_t n_tastes) {
  if (archive.version() < 3) return skip_earlier_pools(archive, n_tastes);
  auto n = static_cast<uint8_t>(filtered_.size());
  archive(n, taste_weight_, optimism_);
  archive.require(n <= kMostFiltered, "a user has too many pools");
  filtered_.resize(n);
  plain.transfer(archive, extent, n_tastes);
  for (Pool& pool : filtered_) pool.transfer(archive, extent, n_tastes);
}

}  // namespace pyrec
