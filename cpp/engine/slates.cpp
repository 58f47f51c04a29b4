#include "engine/slates.h"

#include "engine/pipeline.h"
#include "model/scorer.h"
#include "model/user/interests.h"
#include "policy/exploration.h"

namespace pyrec {
namespace {

constexpr Source* kSources[] = {hot_items, graph, cells, random_items};
constexpr Source* kAssured[] = {interests, newer_copies};
// The most read have a chance, so that a log of sampled slates can tell how a "most read" box would have done.
constexpr Source* kAssuredIfSampled[] = {interests, most_read, trials, newer_copies};

}  // namespace

Slate make_slate(const State& state, StoredUser& user, const Request& request, const ResolvedRequest& resolved,
                 std::optional<uint64_t> seed) {
  const Model& model = state.model;
  const Scorer scorer(model, user, request.now, request.exact ? 0 : optimism_of(model.settings));
  const LastingScore& lasting = scorer.lasting();
  std::optional<Interests> own_interests;
  if (request.diversity > 0) own_interests.emplace(lasting, resolved.controls.k);
  const auto score = [&](std::span<Candidate> candidates, size_t n) {
    scorer.score(candidates, n);
    if (own_interests) own_interests->lift(candidates, request.diversity);
  };

  const uint64_t own_seed = mix(user.random + user.profile.step);
  const Order order = request.exact
                          ? Order{diversity_penalty(lasting, request.diversity)}
                          : exploring_order(lasting, request.diversity, seed.has_value(), seed.value_or(own_seed));
  user.random += order.noise > 0;
  const Subject subject{model,
                        user,
                        lasting,
                        user.pools,
                        request.now,
                        own_seed,
                        model.settings.effort,
                        kNoSlot,
                        own_interests ? &*own_interests : nullptr};
  const std::span assured = order.sampling ? std::span<Source* const>(kAssuredIfSampled) : kAssured;
  return run({subject, kSources, assured, std::cref(score), order}, resolved);
}

}  // namespace pyrec
