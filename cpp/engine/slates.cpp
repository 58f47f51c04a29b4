#include "engine/slates.h"

#include "engine/pipeline.h"
#include "model/scorer.h"
#include "model/user/interests.h"
#include "policy/exploration.h"

namespace pyrec {
namespace {

constexpr Source* kSources[] = {PYREC_SLATE_SOURCES};
constexpr Source* kAssured[] = {interests, newer_copies};
// The most read have a chance, so that a log of sampled slates can tell how a "most read" box would have done.
constexpr Source* kAssuredIfSampled[] = {interests, most_read, newer_copies};

float score_with(const Scorer& scorer, const Model& model, std::span<Candidate> candidates, size_t n) {
  constexpr size_t kAtOnce = 4096;  // so that an update does not wait for a whole scan
  float floor = kBarred;
  for (size_t at = 0; at < candidates.size(); at += kAtOnce) {
    std::shared_lock shared(model.lock, std::defer_lock);
    if (scorer.needs_lock()) shared.lock();
    floor = std::max(floor, scorer.score(chunk_of(candidates, at, kAtOnce), n));
  }
  return floor;
}

}  // namespace

void score_all(const Moment& moment, std::span<Candidate> candidates, bool featured) {
  const LastingScore lasting(moment);
  score_with(Scorer(lasting, featured), moment.model, candidates, SIZE_MAX);
}

Slate make_slate(const State& state, StoredUser& user, const Request& request, const ResolvedRequest& resolved,
                 std::optional<uint64_t> seed) {
  const Moment moment(state.model, user, request.now, request.context);
  const LastingScore lasting(moment, request.exact ? Optimism() : optimism_of(moment));
  const Scorer scorer(lasting);
  std::optional<Interests> own_interests;
  if (request.diversity > 0) own_interests.emplace(lasting, resolved.controls.k);
  const auto score = [&](std::span<Candidate> candidates, size_t n) {
    const float floor = score_with(scorer, state.model, candidates, n);
    if (own_interests) own_interests->lift(candidates, request.diversity);
    return floor;
  };

  const uint64_t own_seed = mix(user.random + user.profile.step);
  const Order order = request.exact
                          ? Order{diversity_penalty(lasting, request.diversity)}
                          : exploring_order(lasting, request.diversity, seed.has_value(), seed.value_or(own_seed));
  user.random += order.noise > 0;
  const Subject subject{.moment = moment,
                        .objective = lasting,
                        .pools = user.pools,
                        .seed = own_seed,
                        .effort = state.model.settings.effort,
                        .lasting = &lasting,
                        .interests = own_interests ? &*own_interests : nullptr};
  const std::span assured = order.sampling ? std::span<Source* const>(kAssuredIfSampled) : kAssured;
  return run({subject, kSources, assured, std::cref(score), order}, resolved);
}

ScoredIds rank_items(const State& state, const User& user, std::span<const Slot> items, const Request& request) {
  const ResolvedRequest resolved(state, request, user);
  const Moment moment(state.model, user, request.now, request.context);
  const LastingScore lasting(moment);
  const Scorer scorer(lasting, false);
  const auto score = [&](std::span<Candidate> candidates, size_t) {
    return score_with(scorer, state.model, candidates, SIZE_MAX);
  };
  Pools pools;
  const Subject subject{.moment = moment, .objective = lasting, .pools = pools, .given = items};
  const Order order{diversity_penalty(lasting, request.diversity)};
  const Slate slate = run({.subject = subject,
                           .sources = {},
                           .assured = {},
                           .score = std::cref(score),
                           .order = order,
                           .everything = given_items},
                          resolved);

  Candidates ranked(slate.slots.size());
  std::ranges::transform(slate.slots, ranked.begin(), Candidate::unscored);
  score(ranked, 0);
  ScoredIds answer{ids_of(state.model.catalogue.ids(), slate.slots), {}};
  std::ranges::transform(ranked, std::back_inserter(answer.scores), &Candidate::score);
  return answer;
}

std::vector<Slot> rivals_for(const Moment& moment, Pools& pools, uint64_t seed) {
  constexpr size_t kWanted = 10;
  constexpr size_t kRandom = 16;  // items, which teach how far behind the unlisted are
  const Catalogue& catalogue = moment.model.catalogue;
  const LastingScore lasting(moment);
  const ItemFilter filter(catalogue, {}, {});
  const Subject subject{.moment = moment, .objective = lasting, .pools = pools, .seed = seed, .lasting = &lasting};
  Query query{subject, filter, kWanted, 0};
  Candidates found;
  std::vector<Slot> slots;
  for (Source* source : {hot_items, new_items, neighbours, graph}) {
    found.clear();
    source(query, found);
    std::ranges::transform(found, std::back_inserter(slots), &Candidate::slot);
  }
  for (size_t i = 0; i < kRandom; ++i) slots.push_back(below(mix(seed + i) >> 32, catalogue.codes().size()));
  drop_repeats(slots);
  return slots;
}

}  // namespace pyrec
