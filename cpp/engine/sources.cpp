#include "engine/sources.h"

#include "base/scratch.h"
#include "index/nearest.h"
#include "policy/selection.h"
#include "search/crowd_search.h"
#include "search/graph_search.h"
#include "search/sample.h"
#include "search/sweep.h"

namespace pyrec {
namespace {

// All of these count items.
constexpr size_t kLongestSearched = 256, kLongestVaried = 64;  // scanning is quicker for a longer slate
constexpr size_t kColdSample = 48;                             // beyond twice the slate: enough to find unlike ones
constexpr size_t kLongestKept = 40;                            // a user's pool grows for slates up to this long
constexpr size_t kWiderForAPlace = 4;                          // what a wider pool adds for each place
constexpr size_t kFewExcluded = 8;      // are passed over in the plain pool; more get a pool of their own
constexpr size_t kMostExcluded = 4096;  // that a user's pool remembers
constexpr size_t kScannedItems = 112;   // that pass a filter are scored as quickly as a pool is kept
constexpr size_t kScannedPools = 12;    // a catalogue of so many pools is scanned as quickly as a wider one is searched
constexpr size_t kOptionsForAPlace = 2;  // of the crowd's, for a user with no taste, so that there are unlike ones
constexpr size_t kSpareForCopies = 2;    // of the crowd's, beyond the slate
constexpr size_t kAlternativesForAPlace = 4, kAlternativesForATaste = 6;
constexpr size_t kRunnersUp = 8;  // beyond half as many again as the slate
constexpr uint32_t kLatelySteps = 32;
constexpr float kNotableLift = 0.2f;  // logits
constexpr float kUnlistedLead = 1;    // logits: a random item may yet win a place by its appeal or by being unlike
constexpr float kAlternativesEffort = 0.1f;

}  // namespace

size_t Sources::fill(float rivals) {
  const size_t k = slate_.size();
  const bool filled =
      scorer_.n_tastes() ? k <= kLongestSearched && for_tastes(rivals) : k <= kLongestVaried && for_newcomer();
  return filled ? k : scan(new_noise());
}

void Sources::note_runners_up(std::span<const Slot> slots, const float* scores) const {
  if (!runners_up_) return;
  const size_t wanted = slate_.size() * 3 / 2 + kRunnersUp + constraints_.quota().n_placed();
  Scratch<uint32_t, 64> best(std::min(wanted, slots.size()));
  if (slots.size() <= kMaxRanked) {
    kernels().largest(scores, slots.size(), best.size(), best.data());
  } else {
    std::ranges::partial_sort_copy(
        std::views::iota(0u, static_cast<uint32_t>(slots.size())), best, {}, [&](uint32_t i) { return -scores[i]; },
        [&](uint32_t i) { return -scores[i]; });
  }
  for (const uint32_t i : best)
    if (scores[i] != kBarred && constraints_.allows(slots[i])) runners_up_->push_back(slots[i]);
}

void Sources::note_runners_up(std::span<const Candidate> options) const {
  if (!runners_up_) return;
  Scratch<Slot, 256> slots(options.size());
  Scratch<float, 256> scores(options.size());
  std::ranges::transform(options, slots.begin(), &Candidate::slot);
  std::ranges::transform(options, scores.begin(), &Candidate::score);
  note_runners_up(slots, scores.data());
}

size_t Sources::crowd_depth(size_t usual) const {
  const Quota& quota = constraints_.quota();
  return quota.has_caps() ? kLongestSearched : usual + (quota.may_refuse() ? kSpareForCopies + quota.n_placed() : 0);
}

// The graph is searched unless the crowd's best are out of any taste's reach, as they often are on a news site.
bool Sources::for_tastes(float rivals) {
  if (!scorer_.heeds_crowd()) return from_graph(rivals);
  const size_t k = slate_.size();
  const bool has_caps = constraints_.quota().has_caps();
  std::vector<Candidate> options = search_crowd(scorer_, crowd_depth(k), constraints_);
  note_runners_up(options);
  const float bar = nth_best(options, has_caps ? k : crowd_depth(k));
  const Noise noise = new_noise();
  if (scorer_.has_timely() && bar > scorer_.highest_taste()) {
    if (user_.pools.any() && rivals == kBarred) user_.pools.clear();
    if (pick(options, noise, has_caps ? kBarred : bar - 1e-2f)) return true;
  }
  if (!from_graph(has_caps ? rivals : std::max(bar, rivals))) return false;
  std::vector<Slot> own(slate_.begin(), slate_.end());
  if (scorer_.has_timely()) add_lifted(own);
  const SlotSet listed(own);
  std::erase_if(options, [&](const Candidate& option) { return listed.contains(option.slot); });
  scorer_.score_each(own, [&](const Candidate& item) { options.push_back(item); });
  return pick(options, noise, kBarred);
}

// What the user was shown lately has fallen out of their pool and is on no list, yet a trend may lift it back.
void Sources::add_lifted(std::vector<Slot>& slots) const {
  std::vector<Slot> shown;
  for (const ItemRecord& record : user_.profile.memory.cells())
    if (record.slot != kNoSlot && record.showings && record.age(scorer_.step()) < kLatelySteps &&
        constraints_.allows(record.slot))
      shown.push_back(record.slot);
  std::vector<float> lifts(shown.size());
  scorer_.add_timely(shown, lifts.data());
  for (size_t i = 0; i < shown.size(); ++i)
    if (lifts[i] > kNotableLift) slots.push_back(shown[i]);
  drop_repeats(slots);
}

bool Sources::pick(std::span<const Candidate> options, const Noise& noise, float least) const {
  Ranking ranking;
  ranking.reserve(options.size());
  for (const Candidate& option : options)
    if (option.score >= least || noise.active()) ranking.add(option.slot, option.score + noise.bonus(option));
  return ranking.pick(constraints_, slate_) == slate_.size();
}

// Where caps use a pool up, the rest of the slate comes from a search that leaves out the tags that are full.
bool Sources::from_graph(float rivals) {
  const size_t n = from_own_pool(rivals);
  if (n == slate_.size() || n == 0) return n;
  Quota quota = constraints_.quota();
  for (const Slot slot : slate_.first(n)) quota.place(slot);
  const Constraints rest = constraints_.narrowed({}, quota.full_tags(), quota);
  Sources sources(state_, user_, scorer_, rest, slate_.subspan(n), runners_up_);
  pool_ = nullptr;  // another pool may move it
  return sources.from_graph(rivals) ||
         (rest.most_fitting() <= kScannedItems && n + sources.scan(new_noise()) == slate_.size());
}

// Returns how many places it filled, which is all or none unless there are caps.
size_t Sources::from_own_pool(float rivals) {
  const size_t k = slate_.size(), n_excluded = constraints_.excluded().size();
  if (constraints_.has_labels() && constraints_.most_fitting() <= kScannedItems) return 0;
  const bool is_filtered = constraints_.has_labels() || (n_excluded > kFewExcluded && n_excluded <= kMostExcluded);
  const ItemFilter* filter = is_filtered ? &constraints_ : nullptr;
  Pool& pool = ready_pool(filter);
  size_t usual = PoolKeeper::usual_capacity(scorer_, settings_.effort, pool);
  const bool grows = Pool::kForAPlace * k > usual && k <= kLongestKept;
  if (grows) {
    pool.longest_slate = static_cast<uint8_t>(k);
    pool.look_again();
    usual = PoolKeeper::usual_capacity(scorer_, settings_.effort, pool);
  }

  const auto will_do = [&](size_t n) { return n == k || (n && constraints_.quota().has_caps() && k <= kLongestKept); };
  size_t n =
      Pool::kForAPlace * k <= usual ? from_pool({scorer_, settings_.effort, pool, usual}, filter, k, grows, rivals) : 0;
  // A wider pool, for this slate alone, serves long slates, and those for which much of the pool is refused.
  const size_t depth = k + (filter ? 0 : n_excluded) + (constraints_.quota().has_caps() ? usual / 2 : 0);
  const size_t capacity = kWiderForAPlace * depth + usual;
  if (!will_do(n) && depth <= kMostExcluded && catalogue_.codes().size() > kScannedPools * capacity) {
    Pool wider = pool;
    wider.look_again();
    n = from_pool({scorer_, settings_.effort, wider, capacity}, filter, depth, true, rivals);
  }
  if (pool.excluded.size() > kMostExcluded) pool = {};
  pool_ = &pool;
  note_runners_up(pool.slots, pool.scores.data());
  return will_do(n) ? n : 0;
}

Pool& Sources::ready_pool(const ItemFilter* filter) {
  user_.pools.each([this](Pool& pool) {
    if (pool.optimism != scorer_.optimism() && scorer_.step()) pool.clear();
  });
  Pool& pool = filter ? user_.pools.for_filter(*filter) : user_.pools.plain;
  if (filter) {
    PoolKeeper(scorer_, settings_.effort, pool).apply(*filter);
  } else if (pool.size() == 0) {
    state_.open_search(user_);
  }
  pool.optimism = scorer_.optimism();
  pool.taste_weight = scorer_.taste_weight();
  pool.used = true;
  pool.idle = 0;
  return pool;
}

// Returns how many places, from the first, the pool filled with items that can be trusted.
size_t Sources::from_pool(PoolKeeper keeper, const ItemFilter* filter, size_t depth, bool thorough, float rivals) {
  const Pool& pool = keeper.pool();
  Sweep sweep(keeper, catalogue_.space(), filter);
  if (!sweep.is_whole()) GraphSearch(keeper, catalogue_.graph(), filter).advance(depth, thorough);

  const Noise noise = new_noise();
  const size_t k = slate_.size();
  bool masked = !filter && constraints_.any();
  Scratch<uint32_t> picks(k);
  const auto choose = [&] {
    Scratch<float, 512> bonuses(pool.size());
    const auto is_plain = [&] { return !masked && !noise.active() && !scorer_.has_timely(); };
    if (!is_plain()) noise.write_bonuses(pool.marks, bonuses.data());
    scorer_.add_timely(pool.slots, bonuses.data());
    for (size_t i = 0; masked && i < bonuses.size(); ++i)
      if (constraints_.excludes(pool.slots[i])) bonuses[i] = kBarred;
    while (true) {
      const size_t n = keeper.best(k, is_plain() ? nullptr : bonuses.data(), picks.data());
      if (!constraints_.quota().may_refuse()) return n;
      Quota quota = constraints_.quota();
      const auto kept = picks.first(within_quota(pool.slots, picks.first(n), quota));
      if (kept.size() == n) return n;
      if (is_plain()) std::ranges::fill(bonuses, 0);
      masked = true;
      bar_refused(catalogue_.labels(), quota, pool.slots, kept, picks[kept.size()], bonuses);
    }
  };
  size_t n = choose();
  // A sweep looks for lasting scores, and an item may owe its place to the rest.
  const float bar = n < k || masked || scorer_.has_timely() ? keeper.bar(depth) : pool.scores[picks.back()];
  if (sweep.run_if_dry(depth, bar == kBarred ? bar : std::max(bar, rivals))) n = choose();
  while (masked && n && !keeper.trusts(pool.scores[picks[n - 1]])) --n;
  for (size_t i = 0; i < n; ++i) catalogue_.ids().fetch(slate_[i] = pool.slots[picks[i]]);
  return n;
}

// For a user with no taste yet: what is working now, and random items unless that is well ahead, varied.
bool Sources::for_newcomer() {
  const size_t k = slate_.size();
  std::vector<Candidate> options = search_crowd(scorer_, crowd_depth(kOptionsForAPlace * k), constraints_);
  if (nth_best(options, k) < kUnlistedLead || constraints_.quota().has_caps()) {
    std::vector<Slot> slots;
    sample_items(catalogue_.codes(), kColdSample + 2 * k, mix(user_.random + scorer_.step()), constraints_, slots);
    scorer_.score_each(slots, [&](const Candidate& item) { options.push_back(item); });
  }
  const Noise noise = new_noise();
  note_runners_up(options);
  for (Candidate& option : options) option.score += noise.active() ? noise.newcomer_bonus(option.slot) : 0;
  return pick_varied(options, catalogue_.codes(), variety_penalty(scorer_, 0), constraints_, slate_) == k;
}

size_t Sources::scan(const Noise& noise) const {
  Ranking ranking;
  const std::vector<Slot> slots = all_items(catalogue_.codes(), constraints_);
  std::vector<float> scores;
  scorer_.score_each(slots, [&](const Candidate& item) {
    ranking.add(item.slot, item.score + noise.bonus(item));
    if (runners_up_) scores.push_back(item.score);
  });
  note_runners_up(slots, scores.data());
  return ranking.pick(constraints_, slate_);
}

void Sources::add_alternatives(std::vector<Slot>& slots) const {
  const size_t most = kAlternativesForAPlace * slate_.size();
  if (scorer_.heeds_crowd() || !scorer_.n_tastes())
    for (const Candidate& item : search_crowd(scorer_, most, constraints_)) slots.push_back(item.slot);
  if (!scorer_.n_tastes()) return sample_items(catalogue_.codes(), most, mix(user_.random), constraints_, slots);
  std::array<size_t, kMaxTastes> found{};
  if (pool_) {
    Scratch<uint32_t, 512> order(pool_->size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [this](uint32_t i) { return pool_->scores[i]; });
    for (size_t rank = 0; rank < order.size(); ++rank) {
      const uint32_t i = order[rank];
      if (pool_->scores[i] == kBarred || !constraints_.allows(pool_->slots[i])) continue;
      if (found[pool_->marks[i].taste()]++ < kAlternativesForATaste || rank < most) slots.push_back(pool_->slots[i]);
    }
  }
  // A lesser taste may have no place in the pool.
  const size_t depth = kAlternativesForATaste + std::min<size_t>(scorer_.n_met() / 4, kLongestVaried);
  for (size_t taste = 0; taste < scorer_.n_tastes(); ++taste)
    if (!found[taste])
      std::ranges::copy(Probe(catalogue_, scorer_.query(taste)).around(constraints_, depth, kAlternativesEffort),
                        std::back_inserter(slots));
}

}  // namespace pyrec
