#include "engine/slates.h"

#include <functional>

#include "base/scratch.h"
#include "policy/selection.h"
#include "search/sample.h"

namespace pyrec {
namespace {

// All of these count items.
constexpr size_t kLongestSearched = 256, kLongestVaried = 64;  // scanning is quicker for a longer slate
constexpr size_t kColdSample = 48;                             // beyond twice the slate: enough to find unlike ones
constexpr size_t kPoolForAPlace = 6;   // a pool is trusted for a slate of at most one in so many of its candidates
constexpr size_t kWiderForAPlace = 4;  // what a wider pool adds for each place, and for each excluded item
constexpr size_t kScannedPools = 4;    // a catalogue of so many pools is scanned as quickly as a wider one is searched

class SlateMaker {
 public:
  SlateMaker(const State& state, StoredUser& user, const Constraints& constraints, std::span<Slot> slate)
      : state_(state),
        catalogue_(state.model.catalogue),
        settings_(state.model.settings),
        scorer_(state.exploring_scorer(user)),
        user_(user),
        constraints_(constraints),
        slate_(slate) {}

  size_t exact() const { return from_scan(Scorer(state_.model, user_), Noise()); }

  size_t usual() {
    const size_t k = slate_.size();
    const bool filled =
        scorer_.n_tastes() ? k <= kLongestSearched && from_graph() : k <= kLongestVaried && from_sample();
    return filled ? k : from_scan(scorer_, Noise(settings_, user_.random));
  }

 private:
  auto allowed() const {
    return [this](Slot slot) { return constraints_.allows(slot); };
  }

  bool from_graph() {
    Pool& pool = user_.pool;
    if (pool.optimism != scorer_.optimism() && scorer_.step()) pool.clear();
    pool.optimism = scorer_.optimism();
    if (pool.size() == 0) state_.open_search(user_);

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
    const bool constrained = constraints_.any(), plain = !constrained && !noise.active();
    Scratch<float, 512> bonuses(plain ? 0 : pool.size());
    if (!plain) noise.write_bonuses(pool.marks, bonuses.data());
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

  // For a user with no taste yet: appealing and random items, as unlike each other as can be.
  bool from_sample() const {
    std::vector<Slot> slots = catalogue_.space().appealing;
    std::erase_if(slots, std::not_fn(allowed()));
    sample_items(catalogue_.codes(), kColdSample + 2 * slate_.size(), mix(user_.random + scorer_.step()), allowed(),
                 slots);
    std::vector<Candidate> options(slots.size());
    scorer_.score(slots, options.data());
    return pick_varied(options, scorer_, constraints_, slate_);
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
  StoredUser& user_;
  const Constraints& constraints_;
  std::span<Slot> slate_;
};

}  // namespace

size_t make_slate(const State& state, StoredUser& user, const Constraints& constraints, bool exact,
                  std::span<Slot> slate) {
  if (slate.empty()) return 0;
  SlateMaker maker(state, user, constraints, slate);
  return exact ? maker.exact() : maker.usual();
}

}  // namespace pyrec
