#include "model/scorer.h"

#include <shared_mutex>

namespace pyrec {
namespace {

constexpr size_t kChunk = FeatureTable::kUsualRows;
constexpr float kLikelySpreads = 5;  // the cosine that a taste seldom exceeds among a few hundred items

}  // namespace

const Timely& Scorer::timely() const {
  if (timely_) return *timely_;
  timely_.emplace(model_, user_.reading, model_.crowd.clock.time_of(now_));
  if (!timely_->features_items()) return *timely_;
  const std::vector<Slot> slots = timely_->candidates();
  FeatureRows values(slots.size()), reaches(slots.size());
  timely_->weigh(slots, values.data(), reaches.data());
  Candidates claims(slots.size());
  lasting_.score(slots, claims.data());
  for (size_t i = 0; i < slots.size(); ++i) claims[i].score = Featured::claim(reaches[i], claims[i].score + values[i]);
  const float least = nth_best(claims, Featured::kItems);
  for (const Candidate& claim : claims)
    if (least != kBarred && claim.score >= least) featured_.push_back(claim.slot);
  return *timely_;
}

void Scorer::add_lasting(std::span<Candidate> candidates, std::span<const uint32_t> indices) const {
  Slot slots[kChunk] = {};
  Candidate scored[kChunk];
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = candidates[indices[i]].slot;
  lasting_.score({slots, indices.size()}, scored);
  for (size_t i = 0; i < indices.size(); ++i) candidates[indices[i]] = scored[i];
}

// A cascade: the leaders by the timely terms are scored first, and then those that a taste could lift past them.
void Scorer::score_chunk(std::span<Candidate> candidates, const float* timely, size_t n) const {
  uint32_t indices[kChunk];
  const auto score_if = [&](auto is_wanted) {
    size_t count = 0;
    for (uint32_t i = 0; i < candidates.size(); ++i) {
      indices[count] = i;
      count += !candidates[i].is_scored() && is_wanted(i);
    }
    if (count) add_lasting(candidates, {indices, count});
  };
  if (!timely) return score_if([](size_t) { return true; });

  Candidate rough[kChunk];
  for (size_t i = 0; i < candidates.size(); ++i) rough[i].score = timely[i] + lasting_.appeal(candidates[i].slot);
  const float leading = nth_best({rough, candidates.size()}, n + n / 2);
  score_if([&](size_t i) { return rough[i].score >= leading; });
  Candidate whole[kChunk];
  for (size_t i = 0; i < candidates.size(); ++i)
    whole[i].score = candidates[i].is_scored() ? candidates[i].score + timely[i] : kBarred;
  const float least = nth_best({whole, candidates.size()}, n) -
                      lasting_.most_at(std::min(kLikelySpreads * model_.catalogue.space().spread, 1.0f));
  score_if([&](size_t i) { return rough[i].score > least; });
  for (size_t i = 0; i < candidates.size(); ++i)
    candidates[i].score = candidates[i].is_scored() ? candidates[i].score + timely[i] : kBarred;
}

void Scorer::score(std::span<Candidate> candidates, size_t n) const {
  const bool has_timely = model_.crowd.published.timely;
  for (size_t at = 0; at < candidates.size(); at += kChunk) {
    const auto some = chunk_of(candidates, at, kChunk);
    float values[kChunk];
    if (has_timely) {
      Slot slots[kChunk];
      std::ranges::transform(some, slots, &Candidate::slot);
      const std::shared_lock shared(model_.crowd.lock);
      timely().weigh({slots, some.size()}, values);
      for (size_t i = 0; i < some.size() && !featured_.empty(); ++i) values[i] += featured(slots[i]);
    }
    score_chunk(some, has_timely ? values : nullptr, std::min(n, 2 * kChunk));
  }
}

std::vector<std::pair<const char*, float>> Scorer::explain(Slot slot) const {
  std::vector<std::pair<const char*, float>> terms;
  const auto note = [&](const char* name, float value) { terms.emplace_back(name, value); };
  const float taste = lasting_.match(slot).utility, appeal = lasting_.appeal(slot);
  const bool is_barred = lasting_.is_barred(slot), has_timely = model_.crowd.published.timely;
  note("taste", taste);
  note(Appeal::kName, appeal);
  const ItemRecord blank{.slot = slot}, *record = user_.profile.memory.find(slot);
  model_.terms.each_value(lasting_.context(), lasting_.encounter(record ? *record : blank, taste + appeal),
                          [&](const char* name, float value) { note(name, record && !is_barred ? value : 0); });
  const std::shared_lock shared(model_.crowd.lock);
  timely().explain(slot, [&](const char* name, float part) { note(name, has_timely ? part : 0); });
  note(Featured::kName, featured(slot));
  if (is_barred) note("barred", kBarred);
  return terms;
}

}  // namespace pyrec
