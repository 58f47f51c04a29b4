// The Scorer's timely part.
#include <shared_mutex>

#include "model/scorer.h"

namespace pyrec {

template <class Action>
void Scorer::with_timely(Action action) const {
  const std::shared_lock shared(model_.crowd.lock);
  if (!timely_) timely_.emplace(model_, context_.user.reading, model_.crowd.clock.time_of(now_));
  action(*timely_);
}

float Scorer::featured(Slot slot) const {
  if (!has_timely_ || !timely_->features_items()) return 0;
  return std::ranges::count(crowd_items().featured, slot, &Candidate::slot) ? Featured::kLead : 0;
}

void Scorer::add_timely(std::span<Candidate> candidates) const {
  if (!has_timely_) return;
  Scratch<Slot, Tastes::kChunk> slots(candidates.size());
  FeatureRows values(slots.size());
  std::ranges::transform(candidates, slots.begin(), &Candidate::slot);
  with_timely([&](const Timely& timely) { timely.weigh(slots, values.data()); });
  for (size_t i = 0; i < slots.size(); ++i) candidates[i].score = candidates[i].score + values[i] + featured(slots[i]);
}

void Scorer::add_timely(std::span<const Slot> slots, float* scores) const {
  if (!has_timely_) return;
  FeatureRows values(slots.size());
  with_timely([&](const Timely& timely) { timely.weigh(slots, values.data()); });
  for (size_t i = 0; i < slots.size(); ++i) scores[i] += values[i];
}

const CrowdItems& Scorer::crowd_items() const {
  if (crowd_) return *crowd_;
  CrowdItems& items = crowd_.emplace();
  std::vector<float> reaches;
  with_timely([&](const Timely& timely) {
    items.slots = timely.candidates();
    if (!has_timely_) std::erase_if(items.slots, [this](Slot slot) { return item_terms(slot) <= 0; });
    items.untasted.resize(items.slots.size());
    items.timely.resize(items.slots.size());
    if (!has_timely_) return;
    reaches.resize(timely.features_items() ? items.slots.size() : 0);
    timely.weigh(items.slots, items.timely.data(), reaches.empty() ? nullptr : reaches.data());
  });
  for (size_t i = 0; i < items.slots.size(); ++i) items.untasted[i] = items.timely[i] + item_terms(items.slots[i]);
  if (!reaches.empty()) feature(items, reaches);
  return items;
}

void Scorer::feature(CrowdItems& items, std::span<const float> reaches) const {
  FeatureRows bounds(items.slots.size());
  for (size_t i = 0; i < bounds.size(); ++i) bounds[i] = Featured::claim(reaches[i], items.untasted[i]);
  const auto claim = [&](std::span<const uint32_t> indices, Candidate* candidates) {
    score_unfeatured(indices, candidates);
    for (size_t i = 0; i < indices.size(); ++i)
      candidates[i].score = Featured::claim(reaches[indices[i]], candidates[i].score);
  };
  const std::vector<Candidate> claims = best_of(bounds, Featured::kItems, Featured::claim(0, likely_taste()), claim);
  const float bar = nth_best(claims, Featured::kItems);
  if (bar == kBarred) return;
  items.featured.reserve(Featured::kItems);
  for (const Candidate& item : claims) {
    if (item.score < bar) continue;
    items.featured.push_back(item);
    items.untasted[kernels().find(items.slots.data(), items.slots.size(), item.slot)] += Featured::kLead;
  }
}

void Scorer::score_unfeatured(std::span<const uint32_t> indices, Candidate* candidates) const {
  Scratch<Slot, FeatureTable::kUsualRows> slots(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) slots[i] = crowd_->slots[indices[i]];
  score(slots, candidates);
  for (size_t i = 0; i < indices.size(); ++i) candidates[i].score += crowd_->timely[indices[i]];
}

void Scorer::score_crowd(std::span<const uint32_t> indices, Candidate* candidates) const {
  score_unfeatured(indices, candidates);
  for (size_t i = 0; i < indices.size(); ++i) candidates[i].score += featured(candidates[i].slot);
}

std::vector<std::pair<const char*, float>> Scorer::explain(Slot slot) const {
  std::vector<std::pair<const char*, float>> terms;
  const auto note = [&](const char* name, float value) { terms.emplace_back(name, value); };
  Match taste;
  match_tastes({&slot, 1}, &taste);
  note(Tastes::kName, taste.utility);
  model_.terms.each_value(context_, slot, note);
  Candidate lasting;
  score({&slot, 1}, &lasting);
  const ItemRecord blank{.slot = slot}, *record = profile().memory.find(slot);
  model_.terms.each_value(
      context_, encounter(record ? *record : blank, match(slot).utility),
      [&](const char* name, float value) { note(name, record && lasting.score != kBarred ? value : 0); });
  with_timely([&](const Timely& timely) {
    timely.explain(slot, [&](const char* name, float part) { note(name, has_timely_ ? part : 0); });
  });
  note(Featured::kName, featured(slot));
  if (lasting.score == kBarred) note("barred", kBarred);
  return terms;
}

}  // namespace pyrec
