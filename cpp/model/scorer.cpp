#include "model/scorer.h"

#include "model/ranker/features.h"
#include "model/terms/tag.h"

namespace pyrec {
namespace {

constexpr size_t kChunk = Features::kUsualRows;

}  // namespace

Scorer::Scorer(const LastingScore& lasting, bool featured)
    : lasting_(lasting),
      moment_(lasting.moment),
      heeds_tags_(moment_.is_timely && moment_.model.settings.use_tag && moment_.model.catalogue.labels().has_tags()),
      has_lifts_(heeds_tags_ || !moment_.context.empty()),
      is_ranking_(moment_.estimates->is_ranking),
      featured_(featured && moment_.estimates->has_slates && moment_.model.settings.use_featured
                    ? moment_.estimates->outside_share
                    : 0) {}

void Scorer::write_lifts(std::span<const Slot> slots, float* lifts, float* likings) const {
  const Model& model = moment_.model;
  heeds_tags_ ? TagTerm::write_likings(moment_, slots, likings) : void(std::fill_n(likings, slots.size(), 0));
  for (size_t i = 0; i < slots.size(); ++i) lifts[i] = moment_.estimates->tag_weight * likings[i];
  for (const ContextKey key : moment_.context) model.crowd.contexts().add_lifts(model.catalogue, key, slots, lifts);
}

// A cascade: the leaders without a taste are scored first, and then those that a taste could lift past them.
void Scorer::add_lasting(std::span<Candidate> candidates, const float* lifts, size_t n) const {
  const auto score_if = [&](auto is_wanted) {
    uint32_t indices[kChunk];
    Slot slots[kChunk];
    Candidate scored[kChunk];
    size_t count = 0;
    for (uint32_t i = 0; i < candidates.size(); ++i) {
      indices[count] = i, slots[count] = candidates[i].slot;
      count += !candidates[i].is_scored() && is_wanted(i);
    }
    if (count) lasting_.score({slots, count}, scored);
    for (size_t i = 0; i < count; ++i) candidates[indices[i]] = scored[i];
  };
  if (moment_.is_timely && lasting_.n_queries() && 2 * n < candidates.size()) {
    Candidate rough[kChunk], whole[kChunk];
    for (size_t i = 0; i < candidates.size(); ++i) rough[i].score = lifts[i] + lasting_.prior(candidates[i].slot);
    const float leading = nth_best({rough, candidates.size()}, n + n / 4);
    score_if([&](size_t i) { return rough[i].score >= leading; });
    for (size_t i = 0; i < candidates.size(); ++i)
      whole[i].score = candidates[i].is_scored() ? candidates[i].score + lifts[i] : kBarred;
    const float reach =
        lasting_.most_at(std::min(Objective::kLikelySpreads * moment_.model.catalogue.space().spread, 1.0f));
    const float least = nth_best({whole, candidates.size()}, n) - reach;
    score_if([&](size_t i) { return rough[i].score > least; });
  } else {
    score_if([](size_t) { return true; });
  }
  for (size_t i = 0; i < candidates.size(); ++i)
    candidates[i].score = candidates[i].is_scored() ? candidates[i].score + lifts[i] : kBarred;
}

// The leaders go first, and then those that would be among the best n if the ranker added as much to them as to any
// leader. Returns the score that another item would need.
float Scorer::add_ranker(std::span<Candidate> candidates, size_t n) const {
  std::array<bool, kChunk> is_ranked{};
  float most_added = kBarred, least_added = INFINITY;
  const auto rank_if = [&](auto is_wanted) {
    uint32_t indices[kChunk];
    Slot slots[kChunk];
    size_t count = 0;
    for (uint32_t i = 0; i < candidates.size(); ++i) {
      indices[count] = i, slots[count] = candidates[i].slot;
      count += !is_ranked[i] && candidates[i].score != kBarred && is_wanted(i);
    }
    if (count == 0) return;
    const Features features(lasting_, {slots, count});
    float attraction[kChunk] = {}, featured[kChunk] = {};
    if (is_ranking_) moment_.model.ranker.attraction.predict(features.inputs(), attraction);
    if (featured_ > 0) moment_.model.ranker.featured.predict(features.inputs(), featured);
    for (size_t row = 0; row < count; ++row) {
      const float added = attraction[row] + featured_ * featured[row];
      candidates[indices[row]].score += added, is_ranked[indices[row]] = true;
      most_added = std::max(most_added, added), least_added = std::min(least_added, added);
    }
  };
  // The click model is no guide to what others feature, so the ranker then sees every candidate.
  const float leading = moment_.estimates->outside_share > 0 ? kBarred : nth_best(candidates, n + 8);
  rank_if([&](size_t i) { return i < n || candidates[i].score >= leading; });
  Candidate ranked[kChunk];
  for (size_t i = 0; i < candidates.size(); ++i) ranked[i].score = is_ranked[i] ? candidates[i].score : kBarred;
  const float nth = nth_best({ranked, candidates.size()}, n), least = nth == kBarred ? nth : nth - most_added;
  rank_if([&](size_t i) { return candidates[i].score > least; });
  for (size_t i = 0; i < candidates.size(); ++i) candidates[i].score = is_ranked[i] ? candidates[i].score : kBarred;
  // An item that no list holds is one that others have not featured.
  return featured_ > 0 && nth != kBarred ? nth - least_added : least;
}

float Scorer::score(std::span<Candidate> candidates, size_t n) const {
  const bool has_ranker = is_ranking_ || featured_ > 0;
  n = std::min(n, kChunk + 1);
  float floor = kBarred;
  for (size_t at = 0; at < candidates.size(); at += kChunk) {
    const auto some = chunk_of(candidates, at, kChunk);
    float lifts[kChunk], likings[kChunk];
    Slot slots[kChunk];
    std::ranges::transform(some, slots, &Candidate::slot);
    has_lifts_ ? write_lifts({slots, some.size()}, lifts, likings) : void(std::fill_n(lifts, some.size(), 0));
    add_lasting(some, lifts, has_ranker ? kChunk : n);
    floor = std::max(floor, has_ranker ? add_ranker(some, n) : nth_best(some, n));
  }
  return floor;
}

std::vector<std::pair<const char*, float>> Scorer::explain(Slot slot) const {
  const Model& model = moment_.model;
  const Estimates& estimates = *moment_.estimates;
  const bool is_barred = lasting_.is_barred(slot);
  const ItemRecord* record = is_barred ? nullptr : moment_.user.profile.memory.find(slot);
  const float taste = lasting_.match(slot).utility, prior = lasting_.prior(slot);
  const float appeal =
      model.settings.use_appeal ? lasting_.appeal_weight() * lasting_.codes().standing(slot).appeal : 0;
  float lifts, liking, context = 0;
  write_lifts({&slot, 1}, &lifts, &liking);
  for (const ContextKey key : moment_.context)
    model.crowd.contexts().add_lifts(model.catalogue, key, {&slot, 1}, &context);

  std::vector<std::pair<const char*, float>> terms{
      {"taste", taste},
      {"appeal", appeal},
      {"memory", record ? lasting_.memory(*record, lasting_.expected(*record, taste + prior)) : 0},
      {"fatigue", record ? estimates.fatigue[lasting_.situation(*record)] : 0},
      {"trend", 0},
      {"freshness", moment_.is_timely ? prior - appeal : 0},
      {"co_reading", 0},
      {"tag", lifts - context}};
  const auto add = [&](const char* name, float value) {
    const auto term =
        std::ranges::find_if(terms, [=](const auto& other) { return std::string_view(other.first) == name; });
    term == terms.end() ? void(terms.emplace_back(name, value)) : void(term->second += value);
  };
  const Features features(lasting_, {&slot, 1});
  const auto parts = model.ranker.attraction.attribute(features.inputs());
  for (size_t k = 0; const char* name : feature_terms()) add(name, is_ranking_ ? parts[k++] : 0);
  float featured[16];
  model.ranker.featured.predict(features.inputs(), featured);
  add("featured", featured_ > 0 ? featured_ * featured[0] : 0);
  if (!moment_.context.empty()) add("context", context);
  if (!moment_.user.blocklist.dislikes.empty()) add("dislike", lasting_.dislike(slot));
  if (is_barred) add("barred", kBarred);
  return terms;
}

}  // namespace pyrec
