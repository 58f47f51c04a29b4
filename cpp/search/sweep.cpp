#include "search/sweep.h"

#include "search/sign_scan.h"

namespace pyrec {
namespace {

constexpr float kWhole = 4000;           // items, at effort 1: scanning so many costs no more than a sweep of cells
constexpr float kWalkableShare = 0.25f;  // of the catalogue: with fewer passing, too few of an item's links do

// A sweep is due when a taste's staleness times its dryness reaches this. Staleness is how far the taste has moved,
// plus so many times the fall in the cosine that an item needs.
constexpr float kStale = 0.21f, kFallWeight = 3;
constexpr float kLagWeight = 6;          // times the cosine by which the whole pool trails the bar comes off it
constexpr float kUnwalkedStale = 0.75f;  // times that, where no walk follows the taste between sweeps
constexpr float kFloorMargin = 0.02f;    // a cosine: with many tastes, candidates this near the floor come and go

// Dryness rises from 0 to 1 as the cosine that an item needs falls through these, in spreads. The best of a large
// catalogue come about as near by chance, and are no neighbours of each other. With fewer than the usual items, chance
// falls as the root of the log.
constexpr float kWet = 4.5f, kDry = 3.3f;
constexpr float kForItems = 0.95f;  // spreads more for e times as many, since each subject then outgrows a walk
// With few dimensions a spread is wide, and counts for no more than this. Narrow vectors, whose walk goes by exact
// scores, need still fewer sweeps.
constexpr float kWidestSpread = 0.15f, kWidestIfExact = 0.1f;
constexpr float kForTastes = 0.45f, kForFilter = 1.5f;  // spreads more: for e times the tastes, and for a share barred
// It also rises with the candidates within half a spread of the bar, which signs cannot tell apart.
constexpr float kBand = 0.5f, kRoomy = 112, kCrowded = 200;
// In a catalogue so small that a sweep is cheap, it is enough that this share of the pool lies there.
constexpr float kFewItems = 20'000, kFlatShare = 0.9f;
constexpr float kDryPages = 150;  // candidates used up by exclusions, which make it 1 too

// While the tastes stand still, a sweep looks this far beyond the page: a share of the earlier pages, and some items.
constexpr float kPagesAhead = 0.7f;
constexpr size_t kItemsAhead = 10;
constexpr size_t kSpareLeaders = 8;  // items beyond twice the slate

}  // namespace

Sweep::Sweep(PoolKeeper& keeper, const Space& space, const ItemFilter* filter)
    : keeper_(keeper),
      scorer_(keeper.scorer()),
      pool_(keeper.pool()),
      space_(space),
      filter_(filter),
      is_whole_(filter && filter->share() < kWalkableShare &&
                filter->share() * static_cast<float>(space.codes.size()) <= kWhole * keeper.effort()) {}

// A sweep over few items is quick, and no walk follows the taste between two of them.
float Sweep::staleness_allowed() const {
  if (!is_whole_) return kStale;
  return kStale * kUnwalkedStale *
         std::sqrt(std::min(filter_->share() * static_cast<float>(space_.codes.size()) / kWhole, 1.0f));
}

// From 0 to 1: how likely a walk is to miss items of this taste that score above the bar.
float Sweep::dryness(size_t taste, float bar) const {
  const float share = filter_ ? filter_->share() : 1, cosine = scorer_.cosine_for(taste, bar);
  const auto n_items = static_cast<float>(space_.codes.size());
  const float size = std::min(std::sqrt(log_one_plus(n_items) / log_one_plus(kUsualItems)), 1.0f);
  const float wet = kWet * size + kForItems * log_one_plus(std::max(n_items / kUsualItems - 1, 0.0f)) +
                    kForTastes * log_one_plus(static_cast<float>(scorer_.n_tastes() - 1)) + kForFilter * (1 - share);
  const float widest = space_.codes.width() == kBlock ? kWidestIfExact : kWidestSpread;
  const float remote = (wet - cosine / std::min(space_.spread, widest)) / (kWet - kDry);
  const float near = scorer_.score_at(taste, cosine - kBand * space_.spread);
  int32_t n_near = 0;
  for (const float score : pool_.scores) n_near += score > near;
  const float crowded = (static_cast<float>(n_near) - kRoomy * size) / (kCrowded - kRoomy);
  const float near_share = static_cast<float>(n_near) / static_cast<float>(pool_.size() + 1);
  const float flat = n_items < kFewItems ? (near_share - kFlatShare) / (1 - kFlatShare) : 0;
  return std::clamp(std::max({remote, crowded, flat, pool_.used_up / kDryPages, 1 - share / kWalkableShare}), 0.0f,
                    1.0f);
}

void Sweep::admit(std::span<const Candidate> items) {
  for (size_t at = 0; at < items.size(); at += Tastes::kChunk) {
    const size_t n = std::min(Tastes::kChunk, items.size() - at);
    Slot slots[Tastes::kChunk];
    Candidate candidates[Tastes::kChunk];
    std::ranges::transform(items.subspan(at, n), slots, &Candidate::slot);
    scorer_.score({slots, n}, candidates);
    const float floor = keeper_.floor();
    size_t passed = 0;
    for (size_t i = 0; i < n; ++i) {
      if (candidates[i].score <= floor) continue;
      // The pool may have it for another taste, which it used to suit best.
      const size_t index = scorer_.n_tastes() > 1 ? pool_.find(candidates[i].slot) : pool_.size();
      index < pool_.size() ? pool_.set(index, candidates[i]) : void(candidates[passed++] = candidates[i]);
    }
    keeper_.admit({candidates, passed});
  }
}

void Sweep::run(size_t k, float bar, uint32_t tastes) {
  for (; tastes; tastes &= tastes - 1) {
    const auto taste = static_cast<size_t>(std::countr_zero(tastes));
    std::vector<Candidate> found = SignScan(keeper_, space_, filter_, taste, k, bar).find(is_whole_);
    // The likeliest go first, since they may raise the bar for the rest.
    const float cut = nth_best(found, 2 * k + kSpareLeaders);
    const auto rest = std::ranges::partition(found, [=](const Candidate& item) { return item.score >= cut; });
    admit({found.begin(), rest.begin()});
    found.erase(found.begin(), rest.begin());
    bar = std::max(bar, keeper_.bar(k));
    std::erase_if(found, [=](const Candidate& item) { return item.score < bar; });
    admit(found);
    pool_.swept[taste] = {true, 0, std::clamp(scorer_.cosine_for(taste, bar), -1.0f, 1.0f)};
  }
}

// An item that one page misses is missed by every later one, so pages need more than the usual care.
bool Sweep::run_ahead_of_pages(size_t k, float bar) {
  uint32_t due = 0;
  for (size_t taste = 0; taste < scorer_.n_tastes(); ++taste) {
    const Swept& swept = pool_.swept[taste];
    if (swept.ever && swept.moved > 0) return false;
    due |= uint32_t{!swept.ever || scorer_.cosine_for(taste, bar) < swept.down_to} << taste;
  }
  if (!due) return false;
  const size_t ahead = static_cast<size_t>(kPagesAhead * pool_.used_up) + kItemsAhead;
  const size_t depth = std::max(k, std::min(k + ahead, keeper_.capacity() * 2 / 3));
  run(depth, keeper_.bar(depth), due);
  return true;
}

bool Sweep::run_if_dry(size_t k, float bar) {
  if (space_.codes.size() <= keeper_.capacity() && !filter_) return false;
  const size_t n_tastes = scorer_.n_tastes();
  // What a sweep found is lost once the floor rises above it.
  if (n_tastes > 1 || pool_.used_up) {
    const float floor = keeper_.floor(), margin = pool_.used_up ? 0 : kFloorMargin;
    for (size_t taste = 0; taste < n_tastes; ++taste)
      pool_.swept[taste].down_to =
          std::clamp(scorer_.cosine_for(taste, floor) + margin, pool_.swept[taste].down_to, 1.0f);
  }
  if (pool_.used_up && run_ahead_of_pages(k, bar)) return true;
  const float stale = staleness_allowed();
  // The best that fit may lie far below their rivals, as when a boost is on a subject that this user never reads.
  const float behind = filter_ && pool_.size() ? bar - std::ranges::max(pool_.scores) : 0;
  const float lag = behind > 0 ? scorer_.cosine_for(0, bar) - scorer_.cosine_for(0, bar - behind) : 0;
  uint32_t due = 0;
  for (size_t taste = 0; taste < n_tastes; ++taste) {
    const Swept& swept = pool_.swept[taste];
    const float staleness = swept.moved + kFallWeight * std::max(swept.down_to - scorer_.cosine_for(taste, bar), 0.0f) -
                            (swept.ever ? kLagWeight * lag : 0);
    due |= uint32_t{bar == kBarred || (staleness >= stale && (is_whole_ || staleness * dryness(taste, bar) >= stale))}
           << taste;
  }
  if (!due) return false;
  // With no walk to bring in the next in line, a sweep must.
  is_whole_ ? run(k + kItemsAhead, keeper_.bar(k + kItemsAhead), due) : run(k, bar, due);
  return true;
}

}  // namespace pyrec
