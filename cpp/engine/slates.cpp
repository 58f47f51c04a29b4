#include "engine/slates.h"

#include "base/scratch.h"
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
constexpr size_t kTrialOptions = 3;      // on trial, of which the user gets the one that suits them best
constexpr uint32_t kLatelySteps = 32;
constexpr float kNotableLift = 0.2f;  // logits
constexpr float kUnlistedLead = 1;    // logits: a random item may yet win a place by its appeal or by being unlike

class SlateMaker {
 public:
  SlateMaker(const State& state, StoredUser& user, const Constraints& constraints, std::optional<double> now,
             std::span<Slot> slate)
      : state_(state),
        catalogue_(state.model.catalogue),
        settings_(state.model.settings),
        scorer_(state.exploring_scorer(user, now)),
        now_(now),
        user_(user),
        constraints_(constraints),
        slate_(slate) {}

  size_t exact() const { return from_scan(Scorer(state_.model, user_, now_), Noise()); }

  size_t usual() {
    const size_t k = slate_.size();
    const bool filled =
        scorer_.n_tastes() ? k <= kLongestSearched && for_tastes() : k <= kLongestVaried && for_newcomer();
    const size_t n = filled ? k : from_scan(scorer_, Noise(settings_, user_.random));
    if (n == k && settings_.exploration > 0 && state_.model.crowd.published.has_trials) hold_trial();
    return n;
  }

 private:
  // The graph is searched unless the crowd's best are out of any taste's reach, as they often are on a news site.
  bool for_tastes() {
    if (!scorer_.heeds_crowd()) return from_graph(kBarred);
    const size_t k = slate_.size();
    std::vector<Candidate> options =
        search_crowd(scorer_, constraints_.has_tag_cap() ? kLongestSearched : k, constraints_);
    const float bar = nth_best(options, k);
    const Noise noise(settings_, user_.random);
    if (scorer_.has_timely() && bar > scorer_.highest_taste()) {
      if (user_.pools.any()) user_.pools.clear();
      if (pick(options, noise, constraints_.has_tag_cap() ? kBarred : bar - 1e-2f)) return true;
    }
    if (!from_graph(constraints_.has_tag_cap() ? kBarred : bar)) return false;
    std::vector<Slot> own(slate_.begin(), slate_.end());
    if (scorer_.has_timely()) add_lifted(own);
    const SlotSet listed(own);
    std::erase_if(options, [&](const Candidate& option) { return listed.contains(option.slot); });
    scorer_.score_each(own, [&](const Candidate& item) { options.push_back(item); });
    return pick(options, noise, kBarred);
  }

  // What the user was shown lately has fallen out of their pool and is on no list, yet a trend may lift it back.
  void add_lifted(std::vector<Slot>& slots) const {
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

  bool pick(std::span<const Candidate> options, const Noise& noise, float least) const {
    Ranking ranking;
    ranking.reserve(options.size());
    for (const Candidate& option : options)
      if (option.score >= least || noise.active()) ranking.add(option.slot, option.score + noise.bonus(option));
    return ranking.pick(constraints_, slate_) == slate_.size();
  }

  // `rivals` is the score that the crowd's candidates can fill the slate with.
  bool from_graph(float rivals) {
    const size_t k = slate_.size(), n_excluded = constraints_.excluded().size();
    if (constraints_.has_labels() && constraints_.most_fitting() <= kScannedItems) return false;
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

    bool filled =
        Pool::kForAPlace * k <= usual && from_pool({scorer_, settings_.effort, pool, usual}, filter, k, grows, rivals);
    // A wider pool, for this slate alone, serves long slates and caps on tags.
    const size_t depth = k + (filter ? 0 : n_excluded) + (constraints_.has_tag_cap() ? usual / 2 : 0);
    const size_t capacity = kWiderForAPlace * depth + usual;
    if (!filled && depth <= kMostExcluded && catalogue_.codes().size() > kScannedPools * capacity) {
      Pool wider = pool;
      wider.look_again();
      filled = from_pool({scorer_, settings_.effort, wider, capacity}, filter, depth, true, rivals);
    }
    if (pool.excluded.size() > kMostExcluded) pool = {};
    return filled;
  }

  Pool& ready_pool(const ItemFilter* filter) {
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

  // Returns whether the pool gave a full slate that can be trusted.
  bool from_pool(PoolKeeper keeper, const ItemFilter* filter, size_t depth, bool thorough, float rivals) {
    const Pool& pool = keeper.pool();
    Sweep sweep(keeper, catalogue_.space(), filter);
    if (!sweep.is_whole()) GraphSearch(keeper, catalogue_.graph(), filter).advance(depth, thorough);

    const Noise noise(settings_, user_.random);
    const size_t k = slate_.size();
    const bool masked = constraints_.has_tag_cap() || (!filter && constraints_.any());
    Scratch<uint32_t> picks(k);
    // Returns the score of the slate's last item, or kBarred if it is short.
    const auto choose = [&] {
      const bool plain = !masked && !noise.active() && !scorer_.has_timely();
      Scratch<float, 512> bonuses(plain ? 0 : pool.size());
      if (!plain) noise.write_bonuses(pool.marks, bonuses.data());
      scorer_.add_timely(pool.slots, bonuses.data());
      for (size_t i = 0; masked && i < bonuses.size(); ++i)
        if (constraints_.excludes(pool.slots[i])) bonuses[i] = kBarred;
      do {
        if (keeper.best(k, plain ? nullptr : bonuses.data(), picks.data()) < k) return kBarred;
      } while (constraints_.has_tag_cap() && bar_overflow(pool.slots, picks, constraints_, bonuses));
      return pool.scores[picks.back()];
    };
    float last = choose();
    // A sweep looks for lasting scores, and an item may owe its place to the rest.
    const float bar = last == kBarred || masked || scorer_.has_timely() ? keeper.bar(depth) : last;
    if (sweep.run_if_dry(depth, bar == kBarred ? bar : std::max(bar, rivals))) last = choose();
    if (last == kBarred) return false;
    for (size_t i = 0; i < k; ++i) catalogue_.ids().fetch(slate_[i] = pool.slots[picks[i]]);
    return !masked || keeper.trusts(last);
  }

  // For a user with no taste yet: what is working now, and random items unless that is well ahead, varied.
  bool for_newcomer() {
    const size_t k = slate_.size();
    std::vector<Candidate> options =
        search_crowd(scorer_, constraints_.has_tag_cap() ? kLongestSearched : kOptionsForAPlace * k, constraints_);
    if (nth_best(options, k) < kUnlistedLead || constraints_.has_tag_cap()) {
      std::vector<Slot> slots;
      sample_items(catalogue_.codes(), kColdSample + 2 * k, mix(user_.random + scorer_.step()), constraints_, slots);
      scorer_.score_each(slots, [&](const Candidate& item) { options.push_back(item); });
    }
    const Noise noise(settings_, user_.random);
    for (Candidate& option : options) option.score += noise.active() ? noise.newcomer_bonus(option.slot) : 0;
    return pick_varied(options, scorer_, constraints_, slate_);
  }

  void hold_trial() {
    const Crowd& crowd = state_.model.crowd;
    std::vector<Slot> slots;
    {
      const std::shared_lock shared(crowd.lock);
      const std::vector<Slot>& trials = crowd.lists.trials;
      if (trials.empty() || !holds_trial(settings_, slate_.size(), user_.random, crowd.updates)) return;
      for (size_t i = 0; i < kTrialOptions; ++i)
        slots.push_back(trials[below(mix(user_.random + crowd.updates * kTrialOptions + i) >> 32, trials.size())]);
    }
    std::erase_if(slots, [this](Slot slot) { return !constraints_.allows(slot) || user_.profile.memory.find(slot); });
    std::vector<Candidate> options;
    scorer_.score_each(slots, [&](const Candidate& item) { options.push_back(item); });
    place_last(options, constraints_, slate_);
  }

  size_t from_scan(const Scorer& scorer, const Noise& noise) const {
    Ranking ranking;
    scorer.score_each(all_items(catalogue_.codes(), constraints_),
                      [&](const Candidate& item) { ranking.add(item.slot, item.score + noise.bonus(item)); });
    return ranking.pick(constraints_, slate_);
  }

  const State& state_;
  const Catalogue& catalogue_;
  const Settings& settings_;
  const Scorer scorer_;
  std::optional<double> now_;
  StoredUser& user_;
  const Constraints& constraints_;
  std::span<Slot> slate_;
};

}  // namespace

size_t make_slate(const State& state, StoredUser& user, const Constraints& constraints, bool exact,
                  std::optional<double> now, std::span<Slot> slate) {
  if (slate.empty()) return 0;
  SlateMaker maker(state, user, constraints, now, slate);
  return exact ? maker.exact() : maker.usual();
}

}  // namespace pyrec
