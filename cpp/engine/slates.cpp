#include "engine/slates.h"

#include "engine/sources.h"
#include "model/shortlist.h"
#include "policy/interests.h"
#include "policy/lottery.h"
#include "policy/newest.h"
#include "policy/selection.h"
#include "search/sample.h"

namespace pyrec {
namespace {

constexpr size_t kTrialOptions = 3;   // items on trial, of which the user gets the one that suits them best
constexpr size_t kSpareMostRead = 2;  // beyond a slate's worth, as another box may count clicks otherwise
constexpr size_t kMostReadListed = 48;

class SlateMaker {
 public:
  SlateMaker(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
             std::span<Slot> slate)
      : state_(state),
        settings_(state.model.settings),
        scorer_(state.model, user, request.now, request.exact ? 0 : optimism_of(settings_)),
        user_(user),
        request_(request),
        constraints_(constraints),
        slate_(slate) {
    if (request.diversity > 0) interests_.emplace(state.model.catalogue, user, scorer_, slate.size());
  }

  size_t exact() const {
    return is_edited() ? choose(scored(all_items(scorer_.codes(), constraints_), {})) : sources(constraints_).scan({});
  }

  size_t usual() const {
    const size_t n = is_edited() ? edited() : sources(constraints_).fill();
    if (n == slate_.size() && settings_.exploration > 0 && state_.model.crowd.published.has_trials) hold_trial();
    return n;
  }

  size_t drawn(uint64_t seed, std::span<double> chances) {
    std::vector<Slot> slots;
    slots.reserve(4 * slate_.size() + 32);
    runners_up_ = &slots;
    size_t n = is_edited() ? edited() : sources(constraints_).fill();
    slots.insert(slots.end(), slate_.begin(), slate_.begin() + static_cast<ptrdiff_t>(n));
    add_most_read(slots);
    const std::vector<Slot> trials = n == slate_.size() ? trial_options() : std::vector<Slot>();
    slots.insert(slots.end(), trials.begin(), trials.end());
    for (Slot& slot : slots)
      slot = newest_copy(state_.model.catalogue, slot, [this](Slot copy) { return may_show(copy); });
    drop_repeats(slots);

    Lottery lottery(scorer_.codes(), settings_, penalty(), constraints_.quota(), seed);
    lottery.offer(lifted(scored(slots, {})));
    for (size_t place = 0; place < n; ++place) {
      if (lottery.is_empty()) lottery.offer(scored(best_beside(lottery.quota(), slate_.subspan(place)), {}));
      if (lottery.is_empty()) return place;
      const Lottery::Pick pick = place + 1 < n ? lottery.draw() : lottery.draw(trials, trial_chance(settings_, n));
      slate_[place] = pick.slot, chances[place] = pick.chance;
    }
    return n;
  }

  size_t with_newest(size_t n) const {
    show_newest(state_.model.catalogue, constraints_.quota(), slate_.first(n),
                [this](Slot copy) { return may_show(copy); });
    return n;
  }

 private:
  bool may_show(Slot slot) const { return constraints_.allows(slot) && !scorer_.is_barred(slot); }
  bool is_edited() const { return request_.boosts.any() || request_.diversity > 0; }
  Sources sources(const Constraints& constraints) const {
    return {state_, user_, scorer_, constraints, slate_, runners_up_};
  }

  std::vector<Candidate> scored(std::span<const Slot> slots, const Noise& noise) const {
    std::vector<Candidate> options;
    options.reserve(slots.size());
    scorer_.score_each(slots, [&](Candidate item) {
      item.score += request_.boosts.bonus(state_.model.catalogue.labels(), item.slot);
      if (noise.active()) item.score += scorer_.n_tastes() ? noise.bonus(item) : noise.newcomer_bonus(item.slot);
      options.push_back(item);
    });
    return options;
  }

  float penalty() const {
    return request_.exact && request_.diversity == 0 ? 0 : variety_penalty(scorer_, request_.diversity);
  }

  std::vector<Candidate> lifted(std::vector<Candidate> options) const {
    if (interests_) interests_->lift(options, request_.diversity);
    return options;
  }

  size_t choose(std::vector<Candidate> options) const {
    return pick(lifted(std::move(options)), scorer_.codes(), penalty(), constraints_, slate_);
  }

  // So that a log of drawn slates can tell how a "most read" box would have done.
  void add_most_read(std::vector<Slot>& slots) const {
    const Crowd& crowd = state_.model.crowd;
    const std::shared_lock shared(crowd.lock);
    size_t wanted = slate_.size() + kSpareMostRead;
    for (const Slot slot : most_read_on_shortlist(crowd, kMostReadListed))
      if (wanted && constraints_.allows(slot) && !scorer_.is_barred(slot)) slots.push_back(slot), --wanted;
  }

  // For when a draw has filled caps that the greedy slate left room under.
  std::span<const Slot> best_beside(const Quota& quota, std::span<Slot> room) const {
    const Constraints rest = constraints_.narrowed({}, quota.full_tags(), quota);
    std::vector<Slot> unused;
    return room.first(Sources(state_, user_, scorer_, rest, room, &unused).fill());
  }

  // Adds to the slots what one search finds, and returns how many that is.
  size_t gather(const Constraints& constraints, float rivals, std::vector<Slot>& slots) const {
    Sources source = sources(constraints);
    const size_t n = source.fill(rivals);
    slots.insert(slots.end(), slate_.begin(), slate_.begin() + static_cast<ptrdiff_t>(n));
    if (request_.diversity > 0 && &constraints == &constraints_) source.add_alternatives(slots);
    drop_repeats(slots);
    return n;
  }

  size_t edited() const {
    std::vector<Slot> slots;
    const size_t n_unedited = gather(constraints_, kBarred, slots);
    if (const auto both = request_.boosts.overlap(state_.model.catalogue.labels())) {
      const Constraints first = constraints_.narrowed(both->first, both->lowered, constraints_.quota());
      gather(first.narrowed(both->others, {}, first.quota()), kBarred, slots);
    }
    for (const Boosts::Tier& tier : request_.boosts.tiers()) {
      const float rivals = nth_best(scored(slots, {}), slate_.size()) - tier.most_bonus;
      gather(constraints_.narrowed(tier.needed, tier.barred, constraints_.quota()), rivals, slots);
    }
    if (interests_) interests_->add_items(constraints_, slots), drop_repeats(slots);
    if (runners_up_) runners_up_->insert(runners_up_->end(), slots.begin(), slots.end());
    const Noise noise = runners_up_ ? Noise() : Noise(settings_, user_.random);
    const size_t n = choose(scored(slots, noise));
    // In another order, items with several capped tags may leave no room for the rest.
    return n < n_unedited ? choose(scored(all_items(scorer_.codes(), constraints_), noise)) : n;
  }

  void hold_trial() const {
    const Crowd& crowd = state_.model.crowd;
    {
      const std::shared_lock shared(crowd.lock);
      if (crowd.lists.trials.empty() || !holds_trial(settings_, slate_.size(), user_.random, crowd.updates)) return;
    }
    place_last(scored(trial_options(), {}), constraints_, slate_);
  }

  std::vector<Slot> trial_options() const {
    const Crowd& crowd = state_.model.crowd;
    std::vector<Slot> slots;
    if (crowd.published.has_trials) {
      const std::shared_lock shared(crowd.lock);
      const std::vector<Slot>& trials = crowd.lists.trials;
      for (size_t i = 0; i < kTrialOptions && !trials.empty(); ++i)
        slots.push_back(trials[below(mix(user_.random + crowd.updates * kTrialOptions + i) >> 32, trials.size())]);
    }
    std::erase_if(slots, [this](Slot slot) { return !constraints_.allows(slot) || user_.profile.memory.find(slot); });
    return slots;
  }

  const State& state_;
  const Settings& settings_;
  const Scorer scorer_;
  StoredUser& user_;
  const Request& request_;
  const Constraints& constraints_;
  std::span<Slot> slate_;
  std::optional<Interests> interests_;
  std::vector<Slot>* runners_up_ = nullptr;  // while a slate is drawn
};

}  // namespace

size_t make_slate(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
                  std::span<Slot> slate) {
  if (slate.empty()) return 0;
  const SlateMaker maker(state, user, request, constraints, slate);
  return maker.with_newest(request.exact ? maker.exact() : maker.usual());
}

size_t draw_slate(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
                  uint64_t seed, std::span<Slot> slate, std::span<double> chances) {
  if (!slate.empty() && !request.exact && state.model.settings.exploration > 0)
    return SlateMaker(state, user, request, constraints, slate).drawn(seed, chances);
  std::ranges::fill(chances, 1);
  return make_slate(state, user, request, constraints, slate);
}

}  // namespace pyrec
