#include "engine/slates.h"

#include "engine/sources.h"
#include "policy/interests.h"
#include "policy/selection.h"
#include "search/sample.h"

namespace pyrec {
namespace {

constexpr size_t kTrialOptions = 3;  // items on trial, of which the user gets the one that suits them best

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

 private:
  bool is_edited() const { return request_.boosts.any() || request_.diversity > 0; }
  Sources sources(const Constraints& constraints) const { return {state_, user_, scorer_, constraints, slate_}; }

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

  size_t choose(std::vector<Candidate> options) const {
    const float penalty = request_.exact && request_.diversity == 0 ? 0 : variety_penalty(scorer_, request_.diversity);
    if (interests_) interests_->lift(options, request_.diversity);
    return pick(std::move(options), scorer_.codes(), penalty, constraints_, slate_);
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
    const Noise noise(settings_, user_.random);
    const size_t n = choose(scored(slots, noise));
    // In another order, items with several capped tags may leave no room for the rest.
    return n < n_unedited ? choose(scored(all_items(scorer_.codes(), constraints_), noise)) : n;
  }

  void hold_trial() const {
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
    place_last(scored(slots, {}), constraints_, slate_);
  }

  const State& state_;
  const Settings& settings_;
  const Scorer scorer_;
  StoredUser& user_;
  const Request& request_;
  const Constraints& constraints_;
  std::span<Slot> slate_;
  std::optional<Interests> interests_;
};

}  // namespace

size_t make_slate(const State& state, StoredUser& user, const Request& request, const Constraints& constraints,
                  std::span<Slot> slate) {
  if (slate.empty()) return 0;
  const SlateMaker maker(state, user, request, constraints, slate);
  return request.exact ? maker.exact() : maker.usual();
}

}  // namespace pyrec
