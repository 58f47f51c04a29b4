#include "model/lasting_score.h"

namespace pyrec {
namespace {

constexpr float kFamiliarity = 0.3f;  // for each click, made or expected: how fast optimism about an item wears off

}  // namespace

LastingScore::LastingScore(const Model& model, const Settings& settings, const User& user, float taste_weight,
                           float optimism)
    : Objective(model.catalogue.codes(), user.profile.queries.data(), user.profile.tastes.size(),
                taste_weight * settings.sharpness / model.catalogue.space().spread * user.profile.gain, true),
      model_(model),
      context_{model.catalogue, settings, model.effects, user},
      taste_weight_(taste_weight),
      optimism_(optimism) {
  for (size_t taste = 0; taste < n_queries(); ++taste) biases_[taste] = taste_weight * user.profile.tastes[taste].bias;
}

bool LastingScore::is_barred(Slot slot, const ItemRecord* record) const {
  const User& user = context_.user;
  if (user.blocklist.blocks_item(slot) || user.blocklist.blocks_copy_of(model_.catalogue, slot)) return true;
  if ((record && record->ever_clicked) || std::ranges::binary_search(user.old_clicks, slot))
    return model_.repeat == Repeat::kNever;
  return user.blocklist.has_read_copy_of(model_.catalogue, slot);
}

void LastingScore::add_record(Candidate& candidate) const {
  const ItemRecord* record = context_.user.profile.memory.find(candidate.slot);
  if (is_barred(candidate.slot, record)) {
    candidate.score = kBarred;
  } else if (record) {
    const Encounter met = encounter(*record, candidate.score);
    candidate.score += model_.terms.sum(context_, met);
    // Optimism about the untried is a penalty on the rest, so that most items' scores need no change.
    const float trust = context_.settings.item_trust, clicks = static_cast<float>(record->clicks);
    candidate.score -= optimism_ * (1 - trust / (trust + kFamiliarity * (clicks + met.expected)));
    const auto share = static_cast<int>(Mark::kWhole * met.expected / (trust + met.expected) + 0.5f);
    candidate.mark.set_familiarity(std::clamp(share, 1, Mark::kWhole - 1));
  }
}

// Few items have a record, so they are listed first, without a branch.
void LastingScore::adjust(std::span<Candidate> candidates) const {
  const User& user = context_.user;
  const bool has_lists = !user.old_clicks.empty() || !user.blocklist.items.empty();
  const bool has_editions = !user.blocklist.editions.empty();
  Scratch<uint32_t, 512> known(candidates.size());
  size_t n = 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    const Slot slot = candidates[i].slot;
    known[n] = i;
    n += user.profile.memory.may_hold(slot) | has_lists | (has_editions && model_.catalogue.stories().is_shared(slot));
  }
  for (const uint32_t i : known.first(n)) user.profile.memory.fetch(candidates[i].slot);
  for (const uint32_t i : known.first(n)) add_record(candidates[i]);
}

}  // namespace pyrec
