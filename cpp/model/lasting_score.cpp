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
  if (settings.use_appeal) prior.appeal_weight = moment.estimates->appeal_weight;
  prior.boldness = optimism.about_items * prior.appeal_weight;
  prior.for_doubt = prior.boldness * moment.estimates->ages.back().boldness;
  if (moment.is_timely && settings.use_freshness) prior.ages = moment.estimates->ages.data();
  prior.present = moment.present;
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

// Few items have a record, so they are listed first, without a branch.
void LastingScore::adjust(std::span<Candidate> candidates) const {
  const User& user = moment.user;
  const ItemMemory& records = user.profile.memory;
  const Stories& stories = moment.model.catalogue.stories();
  const bool has_lists = !user.old_clicks.empty() || !user.blocklist.items.empty();
  const bool has_editions = !user.blocklist.editions.empty();
  Scratch<uint32_t, 512> known(candidates.size());
  size_t n = 0;
  for (uint32_t i = 0; i < candidates.size(); ++i) {
    const Slot slot = candidates[i].slot;
    known[n] = i;
    n += records.may_hold(slot) | has_lists | (has_editions && stories.is_shared(slot));
  }
  if (!records.is_small())
    for (const uint32_t i : known.first(n)) records.fetch(candidates[i].slot);

  const Fatigue::Logits& fatigue = moment.estimates->fatigue;
  for (const uint32_t i : known.first(n)) {
    Candidate& candidate = candidates[i];
    const ItemRecord* record = records.find(candidate.slot);
    const bool may_be_barred =
        has_lists || (record && record->ever_clicked) || (has_editions && stories.is_shared(candidate.slot));
    if (may_be_barred && is_barred(candidate.slot, record)) {
      candidate.score = kBarred;
    } else if (record) {
      const float hope = prior.for_doubt * prior.numbers.get(candidate.slot, Numbers::kDoubt);
      const float expected = this->expected(*record, candidate.score - hope);
      // Optimism about the untried is a penalty on the rest, so that most items' scores need no change.
      const float familiar = 1 - novelty(kFamiliarity * (static_cast<float>(record->clicks) + expected));
      candidate.score += memory(*record, expected) + fatigue[situation(*record)] - optimism.about_user * familiar;
      const auto share = static_cast<int>(Mark::kWhole * (1 - novelty(expected)) + 0.5f);
      candidate.mark.set_familiarity(std::clamp(share, 1, Mark::kWhole - 1));
    }
  }
  if (user.blocklist.dislikes.empty()) return;
  for (const Candidate& candidate : candidates) codes().fetch(candidate.slot);
  for (Candidate& candidate : candidates) candidate.score += dislike(candidate.slot);
}

}  // namespace pyrec
