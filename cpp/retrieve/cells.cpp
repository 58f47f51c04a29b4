// The source that sweeps: it scans the signs in the likeliest cells, as an inverted file does (Jégou et al. 2011), or
// those of all the items that a narrow filter passes.
//
// A walk cannot leave a neighbourhood that the user has used up, and never admits an item whose signs underrate it. A
// sweep finds such items, but costs ten steps. So it runs only as a walk is likely to have missed some, and a part at a
// time, which keeps every slate quick.
#include "retrieve/source.h"
#include "retrieve/visited.h"

namespace pyrec {
namespace {

constexpr size_t kBatch = Search::kMostOffered;
static_assert(kBatch % kScanned == 0);
constexpr size_t kUsualSlate = 10;
constexpr float kItemsForDepth = 70;     // each so many items beyond a usual slate add a usual sweep's work
constexpr float kNarrowRisk = 0.5f;      // of missing items, where a sweep scans all that pass the filter
constexpr float kWalkableShare = 0.25f;  // of the catalogue: with fewer passing, too few of an item's links do

float share_passing(const Search& search) { return search.filter ? search.filter->share() : 1; }

float depth_of(size_t n) { return 1 + static_cast<float>(std::max(n, kUsualSlate) - kUsualSlate) / kItemsForDepth; }

// Between unit vectors.
float distance_at(float cosine) { return std::sqrt(2 - 2 * std::clamp(cosine, -1.0f, 1.0f)); }

// One sweep for one query.
class Sweep {
 public:
  Sweep(Search& search, size_t query, size_t n, float threshold, Cells::Parts parts, float share)
      : search_(search),
        objective_(search.objective),
        filter_(search.filter),
        query_(query),
        n_(n),
        threshold_(threshold),
        parts_(parts),
        share_(share),
        depth_(depth_of(n)),
        bound_(search.config.sweep_error_bound) {}

  // Returns the n-th best score afterwards.
  float run() {
    if (sweeps_everything(search_) || !scan_cells()) scan_passing();
    settle();
    return threshold_;
  }

 private:
  bool scan_cells();
  void scan_cell(const ScanQuery& query, const Cells::Prospect& prospect);
  void scan_passing();
  void note(Slot slot, float bound) {
    if (!(filter_ && !filter_->allows(slot))) bounds_.push_back({slot, bound, 0, Mark(query_)});
  }
  void settle();
  void admit(std::span<const Candidate> items);

  Search& search_;
  const Objective& objective_;
  const ItemFilter* filter_;
  size_t query_, n_;
  float threshold_;
  Cells::Parts parts_;
  float share_;        // of a whole sweep's work
  float depth_;        // 1 for a slate of usual length
  float bound_;        // deviations by which an estimate may fall short
  Candidates bounds_;  // items that may pass the threshold, each with a score that it is unlikely to exceed
};

void Sweep::admit(std::span<const Candidate> items) {
  Pool& pool = search_.pool;
  for (size_t at = 0; at < items.size(); at += Objective::kChunk) {
    const auto some = chunk_of(items, at, Objective::kChunk);
    Slot slots[Objective::kChunk];
    Candidate candidates[Objective::kChunk];
    std::ranges::transform(some, slots, &Candidate::slot);
    objective_.score({slots, some.size()}, candidates);
    const float floor = search_.floor();
    size_t passed = 0;
    for (const Candidate& candidate : std::span(candidates, some.size())) {
      if (candidate.score <= floor) continue;
      // The pool may have it for another query, which it used to suit best.
      const size_t index = objective_.n_queries() > 1 ? pool.find(candidate.slot) : pool.size();
      index < pool.size() ? search_.set(index, candidate) : void(candidates[passed++] = candidate);
    }
    search_.admit({candidates, passed});
  }
}

// Scores the items that were noted. The likeliest go first, since they may raise the threshold for the rest.
void Sweep::settle() {
  if (bounds_.empty()) return;
  const Pool& pool = search_.pool;
  Visited pooled;
  pooled.reset(search_.capacity(), std::bit_cast<uint32_t>(bounds_[0].score));
  pooled.add(pool.slots, [&](size_t i) { return pool.marks[i].query(); });
  std::erase_if(bounds_, [&](const Candidate& item) { return pooled.tastes(item.slot) >> query_ & 1; });
  const auto most = static_cast<size_t>(search_.config.max_swept * std::sqrt(depth_) * share_) + 2 * n_;
  for (const size_t count : {2 * n_ + 8, most}) {
    std::erase_if(bounds_, [this](const Candidate& item) { return item.score < threshold_; });
    if (bounds_.empty()) return;
    const auto leaders = std::span(bounds_).last(std::min(count, bounds_.size()));
    std::ranges::nth_element(bounds_, bounds_.end() - std::ssize(leaders), {}, &Candidate::score);
    admit(leaders);
    bounds_.resize(bounds_.size() - leaders.size());
    threshold_ = std::max(threshold_, search_.best(n_));
  }
  bounds_.clear();
}

void Sweep::scan_passing() {
  const Estimator estimator(objective_, query_);
  const float slack = bound_ * std::sqrt(estimator.variance());
  std::vector<Slot> slots = filter_->fitting();
  if (parts_.count < Cells::Parts::kAll)
    std::erase_if(slots, [this](Slot slot) { return (slot - parts_.first) % Cells::Parts::kAll >= parts_.count; });
  for (size_t at = 0; at < slots.size(); at += kBatch) {
    Candidate passed[kBatch];
    for (const Candidate& item :
         std::span(passed, estimator(chunk_of(std::span(slots), at, kBatch), threshold_ - slack, passed)))
      if (!filter_->excludes(item.slot)) bounds_.push_back({item.slot, item.score + slack, 0, item.mark});
    if (threshold_ == kBarred && bounds_.size() > kMaxRanked) settle();
  }
}

void Sweep::scan_cell(const ScanQuery& query, const Cells::Prospect& prospect) {
  const auto members = search_.space.cells.members(prospect.cell);
  const float least = std::max(search_.cosine_for(query_, threshold_), -2.0f);
  for (size_t at = 0; at < members.size(); at += kBatch) {
    const size_t n = std::min(kBatch, members.size() - at);
    float cosines[kBatch + kSpare];
    uint32_t places[kBatch + kSpare];
    for (const uint32_t place :
         std::span(places, search_.space.cells.bound(query, prospect, at, n, bound_, least, cosines, places)))
      note(members[at + place], search_.value_at(query_, cosines[place]));
  }
}

// Returns false if the filter makes the cells a poor guide, or a slow one.
bool Sweep::scan_cells() {
  const Cells& cells = search_.space.cells;
  const float share = share_passing(search_), spread = search_.space.spread;
  const float per_cell = static_cast<float>(search_.space.codes.size() + 1) / static_cast<float>(cells.size() + 1);
  float budget = search_.config.n_scanned * depth_ / std::sqrt(share);
  // Gathering an item's signs takes five times as long as scanning them in a cell.
  if (share < kWalkableShare && 5 * static_cast<float>(filter_->most_fitting()) < budget) return false;
  budget *= share_;

  const ScanQuery query(objective_.query(query_), search_.space.codes.width());
  const float cosine =
      threshold_ == kBarred ? search_.config.safe_spreads * spread : search_.cosine_for(query_, threshold_);
  const auto n_cells = static_cast<size_t>(std::min(1.2f * budget / per_cell, 1e6f)) + 1;
  auto prospects = cells.prospects(query, cosine, n_cells, parts_);
  if (filter_ && filter_->has_labels()) {
    // A tag often stands for a subject, whose items may all lie far from this query.
    const auto lacks_passing = [&](const Cells::Prospect& prospect) {
      const auto members = cells.members(prospect.cell);
      for (size_t i = 0; i < members.size(); i += 1 + members.size() / 8)
        if (filter_->fits(members[i])) return false;
      return true;
    };
    if (const auto first = chunk_of(std::span(prospects), 0, 16);
        2 * std::ranges::count_if(first, lacks_passing) > std::ssize(first)) {
      if (share < kWalkableShare) return false;
      prospects = cells.prospects(query, cosine, 3 * n_cells, parts_);
      std::erase_if(prospects, lacks_passing);
    }
  }
  const float hopeless = search_.config.max_shortfall * spread;
  for (size_t i = 0; i < prospects.size() && budget > 0; ++i) {
    if (threshold_ != kBarred && prospects[i].shortfall + search_.cosine_for(query_, threshold_) - cosine > hopeless)
      break;
    if (i + 1 < prospects.size()) cells.fetch(prospects[i + 1].cell);
    scan_cell(query, prospects[i]);
    budget -= static_cast<float>(cells.members(prospects[i].cell).size());
    if (threshold_ == kBarred && bounds_.size() > kBatch + 4 * n_) settle();
  }
  return true;
}

// From 0 to 1: how likely a walk is to miss items of this query that score above the threshold. It does in two cases.
float miss_risk(const Search& search, size_t query, float threshold) {
  const Objective& objective = search.objective;
  const float cosine = search.cosine_for(query, threshold), spread = search.space.spread;
  const float scale = static_cast<float>(search.space.codes.size()) / SearchConfig::kUsualItems;
  const float size = std::min(
      std::sqrt(log_one_plus(scale * SearchConfig::kUsualItems) / log_one_plus(SearchConfig::kUsualItems)), 1.0f);

  // Items that are only as near as chance brings some are no neighbours of each other. More items, more queries and a
  // filter each thin the links out. With few dimensions a spread is wide, and counts for no more than 0.15.
  const float safe = search.config.safe_spreads * size + log_one_plus(std::max(scale - 1, 0.0f)) +
                     0.45f * log_one_plus(static_cast<float>(objective.n_queries() - 1)) +
                     1.8f * (1 - share_passing(search));
  const float remote = (safe - cosine / std::min(spread, 0.15f)) / 1.2f;

  // Signs cannot tell apart the items within half a spread of the threshold, and a usual pool holds only so many.
  const float near = search.value_at(query, cosine - spread / 2),
              usual = search.config.pool_size / search.config.effort;
  const auto n_near =
      static_cast<float>(std::ranges::count_if(search.pool.scores, [=](float score) { return score > near; }));
  const float crowded = (n_near - usual * size) / (0.65f * usual);
  return std::clamp(std::max(remote, crowded), 0.0f, 1.0f);
}

// A larger pool makes every slate slower, and it is swept in as much larger a piece.
size_t parts_for_a_slate(const Search& search) {
  const float pools = static_cast<float>(search.capacity()) / search.config.pool_size * search.config.effort;
  return std::clamp<size_t>(static_cast<size_t>(pools / share_passing(search)), 1, Cells::Parts::kAll / 2);
}

}  // namespace

bool sweeps_everything(const Search& search) {
  const float share = share_passing(search);
  return share < kWalkableShare &&
         share * static_cast<float>(search.space.codes.size()) <= 0.4f * search.config.n_scanned;
}

void sweep(Search& search, size_t n, float threshold, uint32_t queries) {
  for (size_t query = 0; query < search.objective.n_queries(); ++query) {
    if (!(queries >> query & 1)) continue;
    threshold = Sweep(search, query, n, threshold, {0, Cells::Parts::kAll}, 1).run();
    search.pool.swept[query] = {true, 0, 0, 0, std::clamp(search.cosine_for(query, threshold), -1.0f, 1.0f)};
  }
}

void cells(Query& query, Candidates& found) {
  if (!query.resumed) return;
  Search& search = *query.resumed;
  Pool& pool = search.pool;
  if (search.space.codes.size() <= search.capacity() && !search.filter) return;
  const bool everything = sweeps_everything(search);
  const std::span sweeps = std::span(pool.swept).first(search.objective.n_queries());
  const bool is_paging = pool.n_excluded > query.n && std::ranges::all_of(sweeps, [](const Swept& swept) {
                           return !swept.ever || swept.moved == 0;
                         });
  float threshold = query.threshold;
  uint32_t due = 0;
  bool has_swept = false;
  for (size_t index = 0; index < sweeps.size(); ++index) {
    Swept& swept = sweeps[index];
    const float least = std::max(threshold, query.floor);
    const float cosine = std::clamp(search.cosine_for(index, least), -1.0f, 1.0f);
    if (threshold == kBarred || is_paging) {
      due |= uint32_t{threshold == kBarred || !swept.ever || cosine < swept.down_to} << index;
      continue;
    }
    // A query drifts as it moves, and as the threshold falls. It owes sweeps in proportion, if a walk may miss items.
    const float fall = distance_at(cosine) - distance_at(std::exchange(swept.down_to, cosine));
    const float moved = std::exchange(swept.moved, 0);
    // A move changes a smaller share of a longer slate.
    const float drift =
        (moved < Swept::kFarthest ? (moved + 3 * fall) / depth_of(query.n) : moved) / search.config.max_drift;
    if (drift != 0)
      swept.owed = std::clamp(swept.owed + drift * (everything ? kNarrowRisk : miss_risk(search, index, least)), 0.0f,
                              Swept::kMostOwed);
    // A look-up has no later call to leave a part to.
    if (everything || !query.lasting) {
      due |= uint32_t{swept.owed >= (everything ? 1 : 0.5f)} << index;
    } else if (const Cells::Parts parts{swept.next_part, parts_for_a_slate(search)}; swept.owed >= parts.share()) {
      // There may be no second slate, so the first spends its share on the likeliest cells of all the parts.
      const Cells::Parts scanned = moved < Swept::kFarthest ? parts : Cells::Parts{0, Cells::Parts::kAll};
      threshold = Sweep(search, index, query.n, threshold, scanned, parts.share()).run();
      swept.next_part = static_cast<uint8_t>((parts.first + parts.count) % Cells::Parts::kAll);
      swept.owed -= parts.share();
      has_swept = true;
    }
  }
  if (due) {
    // An item that one page misses is missed by every later one, so pages look ahead. So does a search with no walk.
    const size_t ahead = is_paging || everything ? kUsualSlate + pool.n_excluded * 2 / 3 : 0;
    const size_t n = std::max(query.n, std::min(query.n + ahead, search.capacity() * 2 / 3));
    sweep(search, n, ahead ? search.best(n) : threshold, due);
  }
  if (due || (has_swept && threshold > query.threshold)) search.best(query.n, &found);
}

}  // namespace pyrec
