#include "index/cells.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/parallel.h"
#include "base/scratch.h"
#include "index/projection.h"

namespace pyrec {
namespace {

constexpr size_t kMostCells = kMaxRanked;
constexpr uint16_t kNoCell = UINT16_MAX;
constexpr size_t kSmallestTarget = 48;                 // items in a cell
constexpr size_t kRounds = 5, kSampledForACell = 40;   // of k-means on a sample
constexpr size_t kFullRounds = 2, kSplitRounds = 3;    // on every item, and on one cell's
constexpr size_t kSplitAbove = 3, kDissolveBelow = 8;  // times the target size, and one in so many of it
constexpr size_t kRecentresForATurnover = 8;           // of a cell's members
constexpr size_t kComparedExactly = 8;                 // centres, of those whose signs suit an item best
constexpr float kLeastDistance =
    0.4f;  // from a cell's mean, so that a cell of copies is not ruled out by a rough estimate
constexpr float kLeastResidual = 0.02f;  // a squared length, which covers the rounding of the codes
constexpr size_t kItemsPerTask = 256;
constexpr float kHopeless = 400;  // a shortfall, within the range of the ranking kernels

// A scan reads every centre and a few dozen cells, and this size balances the two.
size_t target_size(size_t n_items) {
  const auto balanced = static_cast<size_t>(std::sqrt(static_cast<double>(n_items)) / 3);
  return std::max({kSmallestTarget, balanced, n_items * 4 / (3 * kMostCells)});
}

std::vector<Slot> with_vectors(const Codes& codes) {
  std::vector<Slot> slots;
  for (Slot slot = 0; slot < codes.size(); ++slot)
    if (codes.has_vector(slot)) slots.push_back(slot);
  return slots;
}

float closeness_of(float length) {
  return 1 / std::sqrt(std::max(1 - length * length, kLeastDistance * kLeastDistance));
}

// The signs of code - ratio * centre, in the order of a SignTable.
void residual_signs(const int8_t* code, const int8_t* centre, float ratio, std::span<uint8_t> signs) {
  constexpr int16_t kOne = 64;  // so that the products fit in 16 bits
  const auto factor = static_cast<int16_t>(std::clamp(ratio * kOne, -255.0f, 255.0f));
  uint8_t above[kBlock];
  for (size_t at = 0; at < signs.size(); at += 16, code += kBlock, centre += kBlock) {
    for (size_t i = 0; i < kBlock; ++i)
      above[i] = static_cast<int16_t>(code[i] * kOne) > static_cast<int16_t>(centre[i] * factor);
    uint64_t words[2] = {};
    for (size_t i = 0; i < 16; ++i) {
      uint64_t eight;
      std::memcpy(&eight, above + 8 * i, sizeof eight);
      words[i % 2] |= eight << i / 2;
    }
    std::memcpy(&signs[at], words, sizeof words);
  }
}

}  // namespace

Cells::Cells(const Codes& codes, size_t threads) : centres_(codes.width()), cell_of_(codes.size(), kNoCell) {
  const std::vector<Slot> live = with_vectors(codes);
  std::vector<Slot> sample;
  const size_t target = target_size(codes.size());
  resize((live.size() + target - 1) / target);
  // One from each stretch, at random, since a catalogue's order may be periodic.
  const auto draw = [&](size_t i, size_t n) {
    const size_t first = i * live.size() / n;
    return live[first + below(mix(i + n) >> 32, (i + 1) * live.size() / n - first)];
  };
  for (size_t cell = 0; cell < size(); ++cell) {
    cells_[cell].members = {draw(cell, size())};
    recentre(codes, cell);
  }
  for (size_t i = 0, n = std::min(live.size(), kSampledForACell * size()); i < n; ++i) sample.push_back(draw(i, n));
  for (size_t round = 0; round < kRounds; ++round) assign(codes, sample, threads);
  settle(codes, kFullRounds, threads);
}

Cells::Cells(const Cells& before, const Codes& codes, size_t threads)
    : centres_(codes.width()), cell_of_(codes.size(), kNoCell) {
  resize(before.size());
  parallel_for(size(), threads, [&](size_t cell) {
    cells_[cell].members = before.cells_[cell].members;
    recentre(codes, cell);
  });
  settle(codes, 1, threads);
}

void Cells::settle(const Codes& codes, size_t n_rounds, size_t threads) {
  const std::vector<Slot> live = with_vectors(codes);
  for (size_t round = 0; round < n_rounds; ++round) assign(codes, live, threads);
  for (bool any_split = true; std::exchange(any_split, false);)
    for (size_t cell = 0; cell < size(); ++cell)
      any_split |= members(cell).size() > kSplitAbove * target_size(codes.size()) && split(codes, cell);
  parallel_for(size(), live.size() > kItemsPerTask ? threads : 1, [&](size_t cell) { encode(codes, cell); });
}

void Cells::resize(size_t n) {
  cells_.resize(n);
  centres_.resize(n);
  centre_signs_.resize(n, centres_.width());
  lengths_.resize(n);
  closeness_.resize(n, 1);
}

uint16_t Cells::nearest(const Codes& codes, Slot slot) const {
  int16_t query[kMaxDimension];
  codes.as_query(slot, query);
  Scratch<float, kMostCells> cosines(size());
  centre_signs_.estimate(ScanQuery(query, codes.width()), 0, cosines);
  Scratch<uint32_t> leaders(std::min(kComparedExactly, size()));
  kernels().largest(cosines.data(), size(), leaders.size(), leaders.data());
  std::pair best{kBarred, leaders[0]};
  for (const uint32_t cell : leaders) best = std::max(best, {centres_.cosine(query, cell), cell});
  return static_cast<uint16_t>(best.second);
}

// One round of k-means.
void Cells::assign(const Codes& codes, std::span<const Slot> slots, size_t threads) {
  parallel_for((slots.size() + kItemsPerTask - 1) / kItemsPerTask, threads, [&](size_t task) {
    for (size_t i = task * kItemsPerTask; i < std::min(slots.size(), (task + 1) * kItemsPerTask); ++i)
      cell_of_[slots[i]] = nearest(codes, slots[i]);
  });
  for (Cell& cell : cells_) cell.members.clear();
  for (const Slot slot : slots) cells_[cell_of_[slot]].members.push_back(slot);
  parallel_for(size(), slots.size() > kItemsPerTask ? threads : 1, [&](size_t cell) { recentre(codes, cell); });
}

void Cells::recentre(const Codes& codes, size_t cell) {
  std::vector<float> mean(codes.width());
  for (const Slot slot : members(cell)) codes.fetch(slot);
  for (const Slot slot : members(cell)) {
    const float weight = codes.scale(slot) / static_cast<float>(members(cell).size());
    const int8_t* code = codes.code(slot);
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += weight * code[i];
  }
  lengths_[cell] = std::sqrt(std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0f));
  closeness_[cell] = closeness_of(lengths_[cell]);
  normalise(mean);
  centres_.set(static_cast<Slot>(cell), mean);
  centre_signs_.set(cell, centres_.signs(static_cast<Slot>(cell)));
}

void Cells::encode(const Codes& codes, size_t index, size_t first) {
  constexpr size_t kAhead = 4;  // members
  Cell& cell = cells_[index];
  const auto centre = static_cast<Slot>(index);
  const size_t n = cell.members.size();
  cell.members.shrink_to_fit();
  cell.along.resize(n), cell.along.shrink_to_fit();
  cell.residuals.resize(n, codes.width());
  int16_t query[kMaxDimension];
  centres_.as_query(centre, query);
  Scratch<uint8_t, kMaxDimension / 8> signs(codes.width() / 8);
  for (size_t i = first; i < n; ++i) {
    codes.fetch(cell.members[std::min(i + kAhead, n - 1)]);
    const Slot slot = cell.members[i];
    cell.along[i] = std::clamp(codes.cosine(query, slot), -1.0f, 1.0f);
    const float ratio = cell.along[i] * centres_.scale(centre) / std::max(codes.scale(slot), 1e-9f);
    residual_signs(codes.code(slot), centres_.code(centre), ratio, signs);
    cell.residuals.set(i, signs);
  }
}

// Halves the cell along the line between two centres, which start as two of its members. The caller encodes it.
// Returns false if there is no room for another cell.
bool Cells::split(const Codes& codes, size_t cell) {
  const auto other = static_cast<size_t>(
      std::ranges::find_if(cells_, [](const Cell& each) { return each.members.empty(); }) - cells_.begin());
  if (other == kMostCells) return false;
  resize(std::max(size(), other + 1));
  std::vector<std::pair<float, Slot>> leanings;
  for (const Slot slot : members(cell)) leanings.emplace_back(0, slot);
  cells_[other].members = {leanings.front().second};
  cells_[cell].members = {leanings.back().second};
  for (size_t round = 0;; ++round) {
    recentre(codes, cell);
    recentre(codes, other);
    if (round == kSplitRounds) return encode(codes, other), true;
    int16_t ours[kMaxDimension], theirs[kMaxDimension];
    centres_.as_query(static_cast<Slot>(cell), ours);
    centres_.as_query(static_cast<Slot>(other), theirs);
    for (auto& [leaning, slot] : leanings) leaning = codes.cosine(theirs, slot) - codes.cosine(ours, slot);
    std::ranges::sort(leanings);
    const auto even =
        static_cast<size_t>(std::ranges::lower_bound(leanings, std::pair{0.0f, Slot{0}}) - leanings.begin());
    const size_t cut = std::clamp(even, leanings.size() / 4, leanings.size() * 3 / 4);
    for (const auto part : {std::span(leanings).first(cut), std::span(leanings).subspan(cut)})
      std::ranges::sort(part, {}, &std::pair<float, Slot>::second);  // so that each joins at the end
    cells_[cell].members.clear();
    cells_[other].members.clear();
    for (size_t i = 0; i < leanings.size(); ++i) join(leanings[i].second, i < cut ? cell : other);
  }
}

size_t Cells::join(Slot slot, size_t cell) {
  std::vector<Slot>& slots = cells_[cell].members;
  const auto place = slots.insert(std::ranges::lower_bound(slots, slot), slot);
  cell_of_[slot] = static_cast<uint16_t>(cell);
  return static_cast<size_t>(place - slots.begin());
}

void Cells::insert(const Codes& codes, Slot slot) {
  cell_of_.resize(codes.size());
  cell_of_[slot] = kNoCell;
  if (!codes.has_vector(slot)) return;
  if (size() == 0) resize(1);
  const size_t cell = nearest(codes, slot);
  size_t changed = join(slot, cell);
  const size_t n = members(cell).size();
  if (below(mix(inserts_++) >> 32, n) < kRecentresForATurnover) recentre(codes, cell), changed = 0;
  if (n > kSplitAbove * target_size(codes.size())) split(codes, cell), changed = 0;
  encode(codes, cell, changed);
}

void Cells::remove(const Codes& codes, Slot slot) {
  const size_t cell = cell_of_[slot];
  if (cell == kNoCell) return;
  const auto place = static_cast<size_t>(std::ranges::lower_bound(members(cell), slot) - members(cell).begin());
  std::erase(cells_[cell].members, slot);
  std::vector<Slot> strays;
  if (members(cell).size() * kDissolveBelow < target_size(codes.size())) {
    strays.swap(cells_[cell].members);
    recentre(codes, cell);
  }
  encode(codes, cell, place);
  for (const Slot stray : strays) insert(codes, stray);
}

std::vector<Cells::Prospect> Cells::prospects(const ScanQuery& query, float cosine, size_t n, Parts parts) const {
  const auto shortfall = [&](size_t cell, float to_centre) {
    return (cosine - lengths_[cell] * to_centre) * closeness_[cell];
  };
  Scratch<float, kMostCells> values(size());
  Scratch<uint32_t, kMostCells> cells(size());
  size_t count = 0;
  for (size_t first = 0; first < size(); first += kScanned) {
    if ((first / kScanned - parts.first) % Parts::kAll >= parts.count) continue;
    const size_t end = std::min(first + kScanned, size());
    centre_signs_.estimate(query, first, values.subspan(count, end - first));
    for (size_t cell = first; cell < end; ++cell, ++count) {
      cells[count] = static_cast<uint32_t>(cell);
      values[count] = shortfall(cell, values[count]) + (lengths_[cell] > 0 ? 0 : kHopeless);
    }
  }
  n = std::min(n, count);
  if (n == 0) return {};
  Scratch<uint32_t, kMostCells + kSpare> likely(count + kSpare);
  n = kernels().trailing(values.data(), count, n, std::min(n + n / 4, count), likely.data());
  for (uint32_t& index : likely.first(n)) index = cells[index];
  for (const uint32_t cell : likely.first(n)) centres_.fetch(cell), prefetch(&cells_[cell], 2 * 64);
  std::vector<Prospect> result(n);
  for (size_t i = 0; i < n; ++i) {
    const float to_centre = centres_.cosine(query.exact(), likely[i]);
    result[i] = {shortfall(likely[i], to_centre), to_centre, likely[i]};
  }
  std::ranges::sort(result, [](const Prospect& a, const Prospect& b) {
    return a.shortfall < b.shortfall || (a.shortfall == b.shortfall && a.cell < b.cell);
  });
  return result;
}

std::vector<Slot> Cells::members_near(const ScanQuery& query, size_t n) const {
  constexpr float kLikelyCosine = 0.6f;  // of a near item
  std::vector<Slot> slots;
  for (const Prospect& prospect : prospects(query, kLikelyCosine, n))
    std::ranges::copy(members(prospect.cell), std::back_inserter(slots));
  return slots;
}

void Cells::fetch(size_t index) const {
  const Cell& cell = cells_[index];
  cell.residuals.fetch();
  prefetch(cell.along.data(), cell.along.size() * sizeof(float));
  prefetch(cell.members.data(), cell.members.size() * sizeof(Slot));
}

size_t Cells::bound(const ScanQuery& query, const Prospect& prospect, size_t first, size_t n, float deviations,
                    float least, float* cosines, uint32_t* places) const {
  const Cell& cell = cells_[prospect.cell];
  int32_t sums[kMaxRanked];
  cell.residuals.scan(query, first, n, sums);
  const float offset = query.offset() + deviations * std::sqrt(query.variance());
  return kernels().above(sums, &cell.along[first], n, {prospect.to_centre, 1 + kLeastResidual, query.slope(), offset},
                         least, cosines, places);
}

void Cells::transfer(Archive& archive, const Codes& codes) {
  archive(centres_, lengths_, cell_of_, inserts_);
  if (!archive.reading()) return;
  const size_t n = centres_.size();
  archive.require(n <= kMostCells && lengths_.size() == n && cell_of_.size() == codes.size() &&
                      std::ranges::all_of(lengths_, is_count),
                  "the cells are wrong");
  resize(n);
  std::ranges::transform(lengths_, closeness_.begin(), closeness_of);
  for (Slot slot = 0; slot < codes.size(); ++slot) {
    if (!codes.live(slot) || cell_of_[slot] == kNoCell) continue;
    archive.require(cell_of_[slot] < n, "an item has no cell");
    cells_[cell_of_[slot]].members.push_back(slot);
  }
  for (Slot cell = 0; cell < n; ++cell) {
    encode(codes, cell);
    centre_signs_.set(cell, centres_.signs(cell));
  }
}

}  // namespace pyrec
