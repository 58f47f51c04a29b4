#include "engine/slates.h"

#include "base/scratch.h"
#include "policy/selection.h"
#include "search/crowd_search.h"
#include "search/sample.h"

namespace pyrec {
namespace {

// All of these count items.
constexpr size_t kLongestSearched = 256, kLongestVaried = 64;  // scanning is quicker for a longer slate
constexpr size_t kColdSample = 48;                             // beyond twice the slate: enough to find unlike ones
constexpr size_t kPoolForAPlace = 6;   // a pool is trusted for a slate of at most one in so many of its candidates
constexpr size_t kWiderForAPlace = 4;  // what a wider pool adds for each place, and for each excluded item
constexpr size_t kScannedPools = 4;    // a catalogue of so many pools is scanned as quickly as a wider one is searched
constexpr size_t kOptionsForAPlace = 2;  // of the crowd's, for a user with no taste, so that there are unlike ones
constexpr size_t kTrialOptions = 3;      // on trial, of which the user gets the one that suits them best
constexpr float kUnlistedLead = 1;       // logits: a random item may yet win a place by its appeal or by being unlike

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
  auto allowed() const {
    return [this](Slot slot) { return constraints_.allows(slot); };
  }

  // The graph is searched unless the crowd's best are out of any taste's reach, as they often are on a news site.
  bool for_tastes() {
    if (!scorer_.heeds_crowd()) return from_graph();
    const size_t k = slate_.size();
    std::vector<Candidate> options =
        search_crowd(scorer_, constraints_.has_tag_cap() ? kLongestSearched : k, allowed());
    const float bar = nth_best(options, k);
    const Noise noise(settings_, user_.random);
    if (scorer_.has_timely() && bar > scorer_.highest_taste()) {
      if (user_.pool.size()) user_.pool.clear();
      if (pick(options, noise, constraints_.has_tag_cap() ? kBarred : bar - 1e-2f)) return true;
    }
    if (!from_graph()) return false;
    std::erase_if(options, [&](const Candidate& option) { return std::ranges::count(slate_, option.slot); });
    scorer_.score_each(slate_, [&](const Candidate& item) { options.push_back(item); });
    return pick(options, noise, kBarred);
  }

  bool pick(std::span<const Candidate> options, const Noise& noise, float least) const {
    Ranking ranking;
    ranking.reserve(options.size());
    for (const Candidate& option : options)
      if (option.score >= least || noise.active()) ranking.add(option.slot, option.score + noise.bonus(option));
    return ranking.pick(constraints_, slate_) == slate_.size();
  }

  bool from_graph() {
    Pool& pool = user_.pool;
    if (pool.optimism != scorer_.optimism() && scorer_.step()) pool.clear();
    pool.optimism = scorer_.optimism();
    if (pool.size() == 0) state_.open_search(user_);
    pool.used = true;

    const size_t k = slate_.size(), usual = GraphSearch::usual_capacity(scorer_, settings_.effort);
    if (kPoolForAPlace * k <= usual && from_pool(pool, usual, k, false)) return true;
    if (catalogue_.codes().size() <= kScannedPools * usual) return false;
    // A wider pool, for this slate alone, serves long slates, long exclusions and filters that many items pass.
    Pool wider = pool;
    for (Mark& mark : wider.marks) mark.set_expanded(false);
    const size_t depth =
        std::min(k + constraints_.n_excluded(), 2 * kLongestSearched) + (constraints_.has_filter() ? usual / 2 : 0);
    return from_pool(wider, kWiderForAPlace * depth + usual, depth, true);
  }

  // Returns whether the pool gave a full slate that can be trusted.
  bool from_pool(Pool& pool, size_t capacity, size_t depth, bool thorough) {
    GraphSearch search(scorer_, catalogue_.graph(), settings_.effort, pool, capacity);
    search.advance(depth, thorough);

    const Noise noise(settings_, user_.random);
    const bool constrained = constraints_.any(), plain = !constrained && !noise.active() && !scorer_.has_timely();
    Scratch<float, 512> bonuses(plain ? 0 : pool.size());
    if (!plain) noise.write_bonuses(pool.marks, bonuses.data());
    scorer_.add_timely(pool.slots, bonuses.data());
    for (size_t i = 0; constrained && i < bonuses.size(); ++i)
      if (!constraints_.allows(pool.slots[i])) bonuses[i] = kBarred;

    const size_t k = slate_.size();
    Scratch<uint32_t> picks(k);
    do {
      if (search.best(k, plain ? nullptr : bonuses.data(), picks.data()) < k) return false;
    } while (constraints_.has_tag_cap() && bar_overflow(pool.slots, picks, constraints_, bonuses));
    for (size_t i = 0; i < k; ++i) catalogue_.ids().fetch(slate_[i] = pool.slots[picks[i]]);
    return !constrained || search.trusts(pool.scores[picks[k - 1]]);
  }

  // For a user with no taste yet: what is working now, and random items unless that is well ahead, varied.
  bool for_newcomer() {
    const size_t k = slate_.size();
    std::vector<Candidate> options =
        search_crowd(scorer_, constraints_.has_tag_cap() ? kLongestSearched : kOptionsForAPlace * k, allowed());
    if (nth_best(options, k) < kUnlistedLead || constraints_.has_tag_cap()) {
      std::vector<Slot> slots;
      sample_items(catalogue_.codes(), kColdSample + 2 * k, mix(user_.random + scorer_.step()), allowed(), slots);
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
    scorer.score_each(all_items(catalogue_.codes(), allowed()),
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
