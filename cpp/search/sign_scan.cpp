#include "search/sign_scan.h"

#include <cmath>
#include <numbers>

namespace pyrec {
namespace {

constexpr size_t kBatch = Scorer::kMostEstimated;
static_assert(kBatch % kScanned == 0);

// These hold at a care of 1, and were chosen together for the least time at a recall of over 0.9.
constexpr float kSweptCells = 90, kFewestSwept = 10'000;  // at most so many cells are scanned, or so many items if more
constexpr float kFound = 600;                             // items, at most
constexpr float kHopeless = 5;                            // spreads of a cell's shortfall
constexpr float kScanReach = 2.4f, kReachForCare = 0.5f;  // deviations, and more for e times the care
constexpr float kFittingReach = 1.1f;  // times that, where no walk gives an underrated item a second chance
constexpr float kUsualSlate = 10, kItemsForCare = 35;  // each so many items beyond a usual slate add 1 to the care
constexpr float kFilterPower = 0.7f;    // of the share that passes, by which a filter divides the cells scanned
constexpr float kSpareCells = 1.5f;     // times those scanned are ranked exactly
constexpr float kLikelySpreads = 3.3f;  // stands in for the bar before there is one
constexpr float kBroadShare = 0.25f;    // of the catalogue: too many items to scan one by one
constexpr float kGatherCost = 5;        // items scanned in cells, in the time of one that is listed
constexpr size_t kFartherCells = 3;     // times as many are ranked when the nearest are barred

}  // namespace

SignScan::SignScan(const PoolKeeper& keeper, const Space& space, const ItemFilter* filter, size_t taste, size_t k,
                   float bar)
    : scorer_(keeper.scorer()),
      space_(space),
      filter_(filter),
      taste_(taste),
      bar_(bar),
      care_(keeper.effort() * (1 + std::max(static_cast<float>(k) - kUsualSlate, 0.0f) / kItemsForCare)),
      reach_(kScanReach + kReachForCare * (log_one_plus(care_ * 1000) - log_one_plus(1000.0f))),
      most_(std::min(static_cast<size_t>(kFound * std::sqrt(care_)) + 2 * k, (kMaxRanked - kBatch) / 2)),
      pooled_(keeper.pool().size()),
      least_(bar) {
  const Pool& pool = keeper.pool();
  for (size_t i = 0; i < pool.size(); ++i)
    if (pool.marks[i].taste() == taste) pooled_.add(pool.slots[i]);
}

std::vector<Candidate> SignScan::find(bool whole) {
  found_.reserve(2 * most_ + kBatch);
  if (whole || !scan_cells()) scan_fitting();
  trim();
  return std::move(found_);
}

void SignScan::add(std::span<const Candidate> candidates) {
  for (const Candidate& candidate : candidates)
    if (!pooled_.contains(candidate.slot) && !(filter_ && filter_->excludes(candidate.slot)))
      found_.push_back(candidate);
  if (found_.size() < 2 * most_) return;
  trim();
  least_ = std::ranges::min(found_, {}, &Candidate::score).score;
}

void SignScan::trim() {
  const size_t enough = most_ + most_ / 8;
  if (found_.size() <= enough) return;
  float costs[kMaxRanked];
  uint32_t best[kMaxRanked + kSpare];
  std::ranges::transform(found_, costs, [](const Candidate& candidate) { return -candidate.score; });
  const size_t n = kernels().trailing(costs, found_.size(), most_, enough, best);
  for (size_t i = 0; i < n; ++i) found_[i] = found_[best[i]];
  found_.resize(n);
}

void SignScan::scan_fitting() {
  const Scorer::Estimator estimator(scorer_, taste_);
  const float slack = kFittingReach * reach_ * std::sqrt(estimator.variance());
  const std::vector<Slot> slots = filter_->fitting();
  for (size_t at = 0; at < slots.size(); at += kBatch) {
    const auto some = std::span(slots).subspan(at, std::min(kBatch, slots.size() - at));
    Candidate room[kBatch];
    const std::span passed(room, estimator(some, least_ - slack, room));
    for (Candidate& candidate : passed) candidate.score += estimator.is_exact() ? 0 : slack;
    add(passed);
  }
}

// A tag often stands for a subject, whose items may all lie far from this taste.
bool SignScan::holds_its_share(std::span<const Cells::Prospect> prospects) const {
  constexpr float kLeastOfShare = 0.3f;
  float tried = 0, fitting = 0;
  for (const Cells::Prospect& prospect : prospects) {
    const auto members = space_.cells.members(prospect.cell);
    if (members.empty()) continue;
    ++tried;
    fitting += filter_->fits(members[below(mix(prospect.cell) >> 32, members.size())]);
  }
  return fitting >= kLeastOfShare * filter_->share() * tried;
}

bool SignScan::may_fit(size_t cell) const {
  constexpr size_t kTries = 8;
  const auto members = space_.cells.members(cell);
  for (size_t i = 0; i < std::min(kTries, members.size()); ++i)
    if (filter_->fits(members[i * members.size() / kTries])) return true;
  return false;
}

// Returns false if the filter makes the cells a poor guide, or a slow one.
bool SignScan::scan_cells() {
  const Cells& cells = space_.cells;
  const float share = filter_ ? filter_->share() : 1;
  const float per_cell = static_cast<float>(space_.codes.size() + 1) / static_cast<float>(cells.size() + 1);
  // The same bits on every machine, which pow does not promise.
  const float widening = 1 / halved(kFilterPower * log_one_plus(1 / share - 1) * std::numbers::log2e_v<float>);
  float budget = std::max(kSweptCells * per_cell, kFewestSwept) * care_ * widening;
  if (share < kBroadShare && kGatherCost * static_cast<float>(filter_->most_fitting()) < budget) return false;
  const ScanQuery query(scorer_.query(taste_), space_.codes.width());
  const float cosine = bar_ == kBarred ? kLikelySpreads * space_.spread : scorer_.cosine_for(taste_, bar_);
  const auto n_cells = static_cast<size_t>(std::min(kSpareCells * budget / per_cell, 1e6f)) + 1;
  auto prospects = cells.prospects(query, cosine, n_cells);
  if (filter_ && filter_->has_labels() && !holds_its_share(prospects)) {
    if (share < kBroadShare) return false;
    // What is barred is this taste's own subject, and the best of the rest lies in the cells around it.
    prospects = cells.prospects(query, cosine, kFartherCells * n_cells);
    std::erase_if(prospects, [&](const Cells::Prospect& prospect) { return !may_fit(prospect.cell); });
  }
  const float hopeless = bar_ == kBarred ? -kBarred : kHopeless * std::sqrt(std::sqrt(care_)) * space_.spread;
  for (size_t i = 0; i < prospects.size() && budget > 0 && prospects[i].shortfall < hopeless; ++i) {
    if (i + 1 < prospects.size()) cells.fetch(prospects[i + 1].cell);
    scan_cell(query, prospects[i]);
    budget -= static_cast<float>(cells.members(prospects[i].cell).size());
  }
  return true;
}

void SignScan::scan_cell(const ScanQuery& query, const Cells::Prospect& prospect) {
  const auto members = space_.cells.members(prospect.cell);
  for (size_t at = 0; at < members.size(); at += kBatch) {
    const size_t n = std::min(kBatch, members.size() - at);
    float cosines[kBatch], variances[kBatch];
    space_.cells.estimate(query, prospect, at, {cosines, n}, variances);
    const float least = std::max(scorer_.cosine_for(taste_, least_), -2.0f);
    uint32_t places[kBatch + kSpare];
    Candidate passed[kBatch];
    size_t n_passed = 0;
    for (const uint32_t place : std::span(places, kernels().contenders(cosines, variances, n, reach_, least, places))) {
      const Slot slot = members[at + place];
      passed[n_passed] = {slot, scorer_.score_at(taste_, cosines[place] + reach_ * std::sqrt(variances[place])), 0,
                          Mark(taste_)};
      n_passed += !filter_ || filter_->fits(slot);
    }
    add({passed, n_passed});
  }
}

}  // namespace pyrec
