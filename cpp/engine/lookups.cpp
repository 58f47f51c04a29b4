#include "engine/lookups.h"

#include "engine/request.h"
#include "index/nearest.h"
#include "model/shortlist.h"
#include "policy/newest.h"
#include "policy/selection.h"
#include "search/sample.h"

namespace pyrec {
namespace {

constexpr float kTilt = 0.25f;  // what likeness to the user's taste counts, beside likeness to the query
constexpr size_t kDeeper = 8;   // times as many are looked at when too many were refused

// What ranks one kind of list.
class Lookup {
 public:
  Lookup(const State& state, const Request& request, const User& user, Slot subject = kNoSlot)
      : model_(state.model), request_(request), scorer_(model_, user), resolved_(state, request, user, subject) {}
  virtual ~Lookup() = default;

  ScoredIds answer() {
    const size_t k = resolved_.slate().size(), everything = scorer_.codes().size();
    size_t n = 0;
    for (size_t depth = request_.exact ? everything : k; n < k; depth *= kDeeper) {
      const bool is_last = depth * kDeeper >= everything;
      n = choose(is_last ? all_items(scorer_.codes(), resolved_.constraints()) : gather(depth));
      if (is_last) break;
    }
    show_newest(model_.catalogue, resolved_.constraints().quota(), resolved_.slate().first(n),
                [this](Slot copy) { return resolved_.constraints().allows(copy) && logits(copy) != kBarred; });
    const std::span<const Slot> slate = resolved_.with_pins(n);
    ScoredIds answer{resolved_.ids(slate), {}};
    for (const Slot slot : slate) answer.scores.push_back(score(slot));
    return answer;
  }

 protected:
  // Items that pass, among which the best `depth` are likely to be.
  virtual std::vector<Slot> find(const ItemFilter& filter, size_t depth) const = 0;
  virtual float score(Slot slot) const = 0;
  // kBarred for an item that is not to be listed.
  virtual float logits(Slot slot) const = 0;

  const Model& model_;
  const Request& request_;
  const Scorer scorer_;

 private:
  std::vector<Slot> gather(size_t depth) const {
    const Constraints& constraints = resolved_.constraints();
    std::vector<Slot> slots = find(constraints, depth);
    for (const Boosts::Tier& tier : request_.boosts.tiers())
      std::ranges::copy(find(constraints.narrowed(tier.needed, tier.barred, constraints.quota()), depth),
                        std::back_inserter(slots));
    if (request_.boosts.any()) drop_repeats(slots);
    return slots;
  }

  size_t choose(std::span<const Slot> slots) {
    std::vector<Candidate> options;
    options.reserve(slots.size());
    for (const Slot slot : slots)
      if (const float value = scorer_.codes().live(slot) ? logits(slot) : kBarred; value != kBarred)
        options.push_back({slot, value + request_.boosts.bonus(model_.catalogue.labels(), slot), 0, Mark(0)});
    const float penalty = request_.diversity > 0 ? variety_penalty(scorer_, request_.diversity) : 0;
    return pick(std::move(options), scorer_.codes(), penalty, resolved_.constraints(), resolved_.slate());
  }

  ResolvedRequest resolved_;
};

class MostRead : public Lookup {
 public:
  MostRead(const State& state, const Request& request, const User& user)
      : Lookup(state, request, user),
        shared_(model_.crowd.lock),
        now_(model_.crowd.clock.at(model_.crowd.clock.time_of(request.now))) {}

 private:
  // The hot items hold the most read, but not those of a tag or of a long list.
  std::vector<Slot> find(const ItemFilter& filter, size_t depth) const override {
    const bool is_narrow = filter.share() < kBroadShare;
    if (is_narrow || depth + filter.excluded().size() > kSurelyHot / 2) return all_items(scorer_.codes(), filter);
    std::vector<Slot> slots = model_.crowd.lists.hot;
    std::erase_if(slots, [&](Slot slot) { return !filter.allows(slot); });
    return slots;
  }
  float score(Slot slot) const override { return model_.crowd.activity[slot].most_read(now_); }
  float logits(Slot slot) const override {
    const float clicks = score(slot);
    return clicks > 0 && !scorer_.is_barred(slot) ? std::log(clicks) : kBarred;
  }

  static constexpr float kBroadShare = 0.9f;
  std::shared_lock<FairSharedLock> shared_;
  Instant now_;
};

class Nearest : public Lookup {
 public:
  // A query may be for something that the user has read, and the items like a subject are to be read next.
  Nearest(const State& state, const Request& request, const User& user, const Probe& probe, Slot subject = kNoSlot)
      : Lookup(state, request, user, subject), user_(user), probe_(probe), skips_read_(subject != kNoSlot) {}

 private:
  std::vector<Slot> find(const ItemFilter& filter, size_t depth) const override {
    return probe_.around(filter, depth, model_.settings.effort);
  }
  float score(Slot slot) const override { return probe_.cosine(slot); }
  float logits(Slot slot) const override {
    if (skips_read_ ? scorer_.is_barred(slot) : user_.bars.blocks_item(slot)) return kBarred;
    const Tastes& tastes = scorer_.tastes();
    float liking = tastes.size() ? -1 : 0;
    for (size_t taste = 0; taste < tastes.size(); ++taste) liking = std::max(liking, tastes.cosine(taste, slot));
    return likeness_logits(scorer_) * (score(slot) + kTilt * liking);
  }

  const User& user_;
  const Probe& probe_;
  bool skips_read_;
};

}  // namespace

ScoredIds trending_items(const State& state, const std::optional<Id>& id, const Request& request) {
  return state.with_user(id, [&](const User& user) { return MostRead(state, request, user).answer(); });
}

ScoredIds similar_items(const State& state, const Id& item, const std::optional<Id>& id, const Request& request) {
  return state.with_user(id, [&](const User& user) {
    const Slot slot = state.model.catalogue.slot_of(item);
    return Nearest(state, request, user, Probe(state.model.catalogue, slot), slot).answer();
  });
}

ScoredIds matching_items(const State& state, std::span<const float> query, const std::optional<Id>& id,
                         const Request& request) {
  return state.with_user(id, [&](const User& user) {
    const size_t dimension = state.model.catalogue.projection().dimension();
    if (query.size() != dimension)
      throw BadInput("the query has " + std::to_string(query.size()) + " dimensions, but the catalogue has " +
                     std::to_string(dimension));
    check_directions({query.data(), 1, dimension});
    return Nearest(state, request, user, Probe(state.model.catalogue, query)).answer();
  });
}

}  // namespace pyrec
