#include "model/lasting_score.h"

namespace pyrec {
namespace {

constexpr float kFamiliarity = 0.3f;  // for each click, made or expected: how fast optimism about an item wears off

float taste_weight_of(const Moment& moment, const Settings& settings) {
  return settings.learn_taste_weight ? moment.estimates->taste_weight : 1;
}

}  // namespace

LastingScore::LastingScore(const Moment& moment, const Settings& settings, Optimism optimism)
    : Objective(moment.model.catalogue.codes(), moment.user.profile.queries.data(), moment.user.profile.tastes.size(),
                taste_weight_of(moment, settings) * settings.sharpness / moment.model.catalogue.space().spread *
                    moment.user.profile.gain),
      moment(moment),
      optimism(optimism),
      taste_weight_(taste_weight_of(moment, settings)),
      trust_(settings.item_trust) {
  for (size_t taste = 0; taste < n_queries(); ++taste)
    biases_[taste] = taste_weight_ * moment.user.profile.tastes[taste].bias;
  if (settings.use_appeal) appeal_weight_ = moment.estimates->appeal_weight;
  boldness_ = optimism.about_items * appeal_weight_;
  if (moment.is_timely && settings.use_freshness) ages_ = moment.estimates->ages.data();
  old_ = moment.estimates->ages.back();
  present_ = moment.present;
}

float LastingScore::dislike(Slot slot) const {
  const Array<int16_t>& dislikes = moment.user.blocklist.dislikes;
  const float chance = std::min(2 * moment.model.catalogue.space().spread, 0.5f);
  float nearest = chance;
  for (size_t at = 0; at < dislikes.size(); at += codes().width())
    nearest = std::max(nearest, codes().cosine(&dislikes[at], slot));
  return 2 * likeness() * (chance - nearest);
}

bool LastingScore::is_barred(Slot slot, const ItemRecord* record) const {
  const User& user = moment.user;
  if (user.blocklist.blocks_item(slot) || user.blocklist.blocks_copy_of(moment.model.catalogue, slot)) return true;
  if ((record && record->ever_clicked) || std::ranges::binary_search(user.old_clicks, slot))
    return moment.model.repeat == Repeat::kNever;
  return user.blocklist.has_read_copy_of(moment.model.catalogue, slot);
}

void LastingScore::add_record(Candidate& candidate) const {
  const ItemRecord* record = moment.user.profile.memory.find(candidate.slot);
  if (is_barred(candidate.slot, record)) {
    candidate.score = kBarred;
  } else if (record) {
    const float clicks = static_cast<float>(record->clicks);
    const float expected =
        this->expected(*record, candidate.score - boldness_ * old_.boldness * codes().standing(candidate.slot).doubt);
    candidate.score += memory(*record, expected) + moment.estimates->fatigue[situation(*record)];
    // Optimism about the untried is a penalty on the rest, so that most items' scores need no change.
    candidate.score -= optimism.about_user * (1 - novelty(kFamiliarity * (clicks + expected)));
    const auto share = static_cast<int>(Mark::kWhole * (1 - novelty(expected)) + 0.5f);
    candidate.mark.set_familiarity(std::clamp(share, 1, Mark::kWhole - 1));
  }
}

// Few items have a record, so they are listed first, without a branch.
void LastingScore::adjust(std::span<Candidate> candidates) const {
  const User& user = moment.user;
  const bool has_lists = !user.old_clicks.empty() || !user.blocklist.items.empty();
  const bool has_editions = !user.blocklist.editions.empty();
  Scratch<uint32_t, 512> known(candidates.size());
  size_t n = 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    const Slot slot = candidates[i].slot;
    known[n] = i;
    n += user.profile.memory.may_hold(slot) | has_lists |
         (has_editions && moment.model.catalogue.stories().is_shared(slot));
  }
  for (const uint32_t i : known.first(n)) user.profile.memory.fetch(candidates[i].slot);
  for (const uint32_t i : known.first(n)) add_record(candidates[i]);
  if (user.blocklist.dislikes.empty()) return;
  for (const Candidate& candidate : candidates) codes().fetch(candidate.slot);
  for (Candidate& candidate : candidates) candidate.score += dislike(candidate.slot);
}

}  // namespace pyrec
