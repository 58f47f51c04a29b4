#include "retrieve/pools.h"

namespace pyrec {
namespace {

constexpr uint8_t kMostIdle = 16;      // updates
constexpr size_t kMostChanged = 1024;  // items

// A search can start again, so the pools of formats 1 and 2 are read past.
void skip_earlier_pools(Archive& archive, size_t n_tastes) {
  const auto skip_pool = [&] {
    using Words = std::vector<uint32_t>;
    archive.skip<Words, Words, Words, std::vector<uint8_t>, float, std::array<Slot, kMaxTastes>, uint8_t>();
    if (archive.version() == 1) return;
    archive.skip<float, std::array<uint8_t, 3>, uint64_t, double, double, uint16_t, Words>();
    for (size_t taste = 0; taste < n_tastes; ++taste) archive.skip<uint8_t, float, float>();
  };
  skip_pool();
  uint8_t n_filtered = 0;
  if (archive.version() == 2) archive(n_filtered);
  while (n_filtered--) skip_pool();
}

}  // namespace

Pool& Pools::for_filter(const ItemFilter& filter) {
  auto pool = std::ranges::find(pools_, filter.key(), &Pool::filter_key);
  const bool is_new = pool == pools_.end();
  if (is_new) {
    pools_.reserve(std::min(pools_.size() + 1, kMostPools));
    pool =
        pools_.size() < kMostPools ? pools_.emplace(pools_.end()) : std::ranges::max_element(pools_, {}, &Pool::idle);
    pool->filter_key = filter.key();
  }
  // What an earlier `since` lets in has never been looked at.
  if (is_new || filter.since() < pool->since ||
      (filter.has_labels() && filter.released_after(pool->until).size() > kMostChanged)) {
    const auto plain = std::ranges::find(pools_, 0u, &Pool::filter_key);
    *pool = plain == pools_.end() || plain == pool ? Pool() : *plain;
    pool->filter_key = filter.key();
    pool->until = filter.until();
    pool->all_fit = false;
    pool->swept.fill({});
  }
  return *pool;
}

void Pools::drop_stale() {
  const auto is_stale = [](const Pool& pool) { return pool.idle > kMostIdle || pool.changed.size() > kMostChanged; };
  if (std::erase_if(pools_, is_stale) && pools_.empty()) clear();
}

size_t Pools::bytes() const {
  size_t total = bytes_of(pools_);
  for (const Pool& pool : pools_) total += pool.bytes();
  return total;
}

void Pool::transfer(Archive& archive, size_t extent, size_t width, size_t n_tastes) {
  archive(slots, scores, variances, priors);
  archive.packed(marks);
  archive(scoring.slope, scoring.level, scoring.optimism, scoring.biases, queries);
  archive(changed, clicked, idle, depth, n_excluded, filter_key, since, until, excluded);
  const size_t n_queries = queries.size() / width;
  const auto is_slot = [=](Slot slot) { return slot < extent; };
  archive.require(queries.size() % width == 0 && n_queries <= n_tastes && std::ranges::all_of(changed, is_slot) &&
                      std::ranges::all_of(excluded, is_slot) && (clicked == kNoSlot || is_slot(clicked)) &&
                      std::ranges::all_of(std::array{scoring.level, scoring.optimism}, moderate) &&
                      is_count(scoring.slope) && std::ranges::all_of(scoring.biases, moderate),
                  "a search is wrong");
  for (Swept& sweep : std::span(swept).first(n_queries)) archive(sweep);
  each_column([&](auto& column) { archive.require(column.size() == size(), "a pool is ragged"); });
  archive.require(size() <= kMaxRanked, "a pool is too long");
  for (size_t i = 0; archive.reading() && i < size(); ++i)
    archive.require(slots[i] < extent && marks[i].query() < n_queries && !std::isnan(scores[i]) && variances[i] >= 0 &&
                        variances[i] < INFINITY && moderate(priors[i]) && find(slots[i]) == i,
                    "a candidate is wrong");
}

void Pools::transfer(Archive& archive, size_t extent, size_t width, size_t n_tastes) {
  if (archive.version() < 3) return skip_earlier_pools(archive, n_tastes);
  auto n = static_cast<uint8_t>(pools_.size());
  archive(n);
  archive.require(n <= kMostPools, "a user has too many pools");
  pools_.resize(n);
  for (Pool& pool : pools_) pool.transfer(archive, extent, width, n_tastes);
}

}  // namespace pyrec
