#include "engine/lookups.h"

#include "engine/pipeline.h"
#include "index/probe.h"
#include "policy/exploration.h"

namespace pyrec {
namespace {

constexpr float kTilt = 0.25f;  // the share by which a match gains if it is just to the user's taste
constexpr Source* kAssuredInLists[] = {newer_copies};

// Runs the stages for a list that has its own `score`, which `logits` turns into the value that ranks an item.
template <class Score, class Logits>
ScoredIds look_up(const State& state, const Request& request, const LastingScore& lasting, const Objective& objective,
                  std::span<Source* const> sources, Slot item, Score score, Logits logits,
                  std::span<const Slot> given = {}) {
  const Model& model = state.model;
  const ResolvedRequest resolved(state, request, lasting.moment.user, item);
  const User nobody;
  Pools pools;
  const Moment moment(model, nobody, request.now);
  const Subject subject{moment, objective, pools, 0, model.settings.effort, item, nullptr, given};
  const auto score_all = [&](std::span<Candidate> candidates, size_t) {
    for (Candidate& candidate : candidates)
      candidate.score = model.catalogue.codes().live(candidate.slot) ? logits(candidate.slot) : kBarred;
    return kBarred;
  };
  const Order order{diversity_penalty(lasting, request.diversity)};
  const Slate slate = run(
      {subject, sources, kAssuredInLists, std::cref(score_all), order, sources.empty() ? given_items : scan}, resolved);
  ScoredIds answer{ids_of(model.catalogue.ids(), slate.slots), {}};
  std::ranges::transform(slate.slots, std::back_inserter(answer.scores), score);
  return answer;
}

// The items that an item's readers also read. They count where the space itself is made of co-reading, and are newer
// than its last refit.
class ReadWith {
 public:
  ReadWith(const Model& model, Slot item) {
    const Catalogue& catalogue = model.catalogue;
    if (item == kNoSlot || (catalogue.projection().dimension() && catalogue.space().factor_axes.empty())) return;
    const std::shared_lock shared(model.lock);
    const Neighbours& neighbours = model.crowd.neighbours();
    neighbours.each(catalogue, item, model.crowd.when(model.crowd.clock().time()), [&](Slot other, Four counts) {
      const float count = counts[Neighbours::kWith] + counts[Neighbours::kAfter] + counts[Neighbours::kNext];
      const float cosine = count * neighbours.scale(item) * neighbours.scale(other);
      slots_.push_back(other), likenesses_.push_back(cosine / (cosine + kHalfLike));
    });
  }

  std::span<const Slot> slots() const { return slots_; }
  float likeness(Slot slot) const {
    const auto found = std::ranges::find(slots_, slot);
    return found == slots_.end() ? 0 : likenesses_[static_cast<size_t>(found - slots_.begin())];
  }

 private:
  static constexpr float kHalfLike = 0.1f;

  std::vector<Slot> slots_;
  std::vector<float> likenesses_;
};

// The guide is rough, and a taste may tilt the order, so the search looks for more than the list needs.
void nearest(Query& query, Candidates& found) {
  const size_t n = std::exchange(query.n, std::min<size_t>(query.n * 3 / 2 + 4, Search::kMostWanted));
  graph(query, found);
  cells(query, found);
  query.n = n;
}

// A query may be for something that the user has read, and the items like an item are to be read next.
ScoredIds nearest_items(const State& state, const Request& request, const User& user, const Probe& probe,
                        Slot item = kNoSlot) {
  static constexpr Source* kSources[] = {nearest, given_items};
  const Space& space = state.model.catalogue.space();
  const Moment moment(state.model, user, request.now);
  const LastingScore lasting(moment);
  const ReadWith read_with(state.model, item);
  // Either reason makes two items alike.
  const auto cosine = [&](Slot slot) { return std::lerp(probe.cosine(slot), 1.0f, read_with.likeness(slot)); };
  const auto logits = [&](Slot slot) {
    if (item != kNoSlot ? lasting.is_barred(slot) : user.blocklist.blocks_item(slot)) return kBarred;
    float liking = lasting.n_queries() ? -1 : 0;
    for (size_t taste = 0; taste < lasting.n_queries(); ++taste)
      liking = std::max(liking, space.codes.cosine(lasting.query(taste), slot));
    // In proportion, so that a taste reorders the matches and cannot lift what does not match.
    const float match = cosine(slot);
    return lasting.likeness() * (match + kTilt * liking * std::fabs(match));
  };
  const auto sources = probe.has_direction() ? kSources : std::span<Source* const>();
  return look_up(state, request, lasting, {space.codes, probe.guide(), 1 / space.spread}, sources, item, cosine, logits,
                 read_with.slots());
}

// The hot items hold the most read, but not those of a tag or of a long list.
void most_read_of_all(Query& query, Candidates& found) {
  const bool will_do =
      query.filter.share() > 0.9f && query.n + query.filter.excluded().size() <= Shortlists::kSurelyHot / 2;
  (will_do ? most_read : scan)(query, found);
}

}  // namespace

ScoredIds trending_items(const State& state, const std::optional<Id>& id, const Request& request) {
  static constexpr Source* kSources[] = {most_read_of_all};
  return state.with_user(id, [&](const User& user) {
    const Crowd& crowd = state.model.crowd;
    const Moment moment(state.model, user, request.now);
    const LastingScore lasting(moment);
    const auto clicks = [&](Slot slot) {
      const std::shared_lock shared(state.model.lock);
      return crowd.activity()[slot].most_read(moment.instant());
    };
    const auto logits = [&](Slot slot) {
      const float count = clicks(slot);
      return count > 0 && !lasting.is_barred(slot) ? std::log(count) : kBarred;
    };
    return look_up(state, request, lasting, lasting, kSources, kNoSlot, clicks, logits);
  });
}

ScoredIds similar_items(const State& state, const Id& item, const std::optional<Id>& id, const Request& request) {
  return state.with_user(id, [&](const User& user) {
    const Slot slot = state.model.catalogue.slot_of(item);
    return nearest_items(state, request, user, Probe(state.model.catalogue, slot), slot);
  });
}

IdList likest_clicks(const State& state, const Id& id, const Id& item, size_t k) {
  return state.with_user(id, [&](const User& user) {
    const Catalogue& catalogue = state.model.catalogue;
    const Slot slot = catalogue.slot_of(item);
    const Probe probe(catalogue, slot);
    const ReadWith read_with(state.model, slot);
    std::vector<std::pair<float, Slot>> alike;
    for (const Slot other : user.clicked_items()) {
      const float shared = read_with.likeness(other);
      if (other == slot || user.blocklist.blocks_item(other)) continue;
      if (shared > 0 || probe.centred_cosine(other) > std::min(catalogue.space().spread, 0.5f))
        alike.emplace_back(-std::lerp(probe.cosine(other), 1.0f, shared), other);
    }
    std::ranges::sort(alike);
    IdList ids;
    for (size_t i = 0; i < std::min(k, alike.size()); ++i) ids.push_back(catalogue.ids()[alike[i].second]);
    return ids;
  });
}

ScoredIds matching_items(const State& state, std::span<const float> query, const std::optional<Id>& id,
                         const Request& request) {
  return state.with_user(id, [&](const User& user) {
    const size_t dimension = state.model.catalogue.projection().dimension();
    if (!dimension) throw BadInput("the catalogue was made from ids alone, so it has no vectors to search");
    if (query.size() != dimension)
      throw BadInput("the query has " + std::to_string(query.size()) + " dimensions, but the catalogue has " +
                     std::to_string(dimension));
    check_directions({query.data(), 1, dimension});
    return nearest_items(state, request, user, Probe(state.model.catalogue, query));
  });
}

}  // namespace pyrec
