#include "model/crowd/appeal_learner.h"

#include "base/scratch.h"

namespace pyrec {
namespace {

constexpr float kSlatesRemembered = 2000;  // by the running counts of clicks
constexpr float kTrustRate = 0.3f;         // of Adagrad
// Below this, an appeal turns into a penalty for having been tried, since a first showing is a hopeful one.
constexpr float kLeastLogTrust = -0.4f, kMostLogTrust = 5;

// `plain` has the clicks that were to be expected of each item with no appeal.
void judge_appeal(Crowd& crowd, const Feedback& feedback, std::span<const Impression> shown,
                  std::span<const float> plain) {
  const bool is_single = shown.size() == 1;
  if (!is_single && !feedback.any_click()) return;
  const float trust = crowd.trust();
  Scratch<float, 64> expected(shown.size());
  float gain = 0, without = 1e-30f, with = 1e-30f;
  for (size_t i = 0; i < shown.size(); ++i) {
    const ItemActivity& item = crowd.activity[shown[i].slot];
    const float appeal = Appeal::of(item, trust);
    without += plain[i] * odds(item.prior);
    with += expected[i] = plain[i] * odds(appeal);
    gain += shown[i].clicked ? appeal - item.prior : 0;
  }
  // A choice within a slate owes nothing to how readily the user clicks, so it is the fairer test where there is one.
  const auto clicks = static_cast<float>(feedback.clicks.size());
  crowd.appeal_gain.add(gain - (is_single ? with - without : clicks * std::log(with / without)));
  float slope = 0;
  for (size_t i = 0; i < shown.size(); ++i)
    slope += (shown[i].clicked - expected[i] * (is_single ? 1 : clicks / with)) *
             Appeal::slope(crowd.activity[shown[i].slot], trust);
  crowd.log_trust.step(slope, kTrustRate);
  crowd.log_trust.value = std::clamp(crowd.log_trust.value, kLeastLogTrust, kMostLogTrust);
}

}  // namespace

void learn_appeal(Model& model, const Feedback& feedback, std::span<const Impression> shown, bool judge) {
  Crowd& crowd = model.crowd;
  // The taste's weight shares the slate's chance out anew, or a weak taste would pass for appeal.
  const float excess = crowd.published.taste_weight - 1;
  Scratch<float, 64> plain(shown.size());
  float predicted = 0, reweighted = 1e-30f;
  for (size_t i = 0; i < shown.size(); ++i) {
    predicted += shown[i].chance;
    reweighted += plain[i] = shown[i].chance * (excess ? odds(excess * (shown[i].utility - shown[0].utility)) : 1);
  }
  // Users' levels learn slowly and know nothing of weights, so all that is expected is scaled to what happens.
  const float scale = predicted / reweighted * (crowd.clicks + 1) / (crowd.predicted + 1);
  for (size_t i = 0; i < shown.size(); ++i) {
    const float appeal = model.catalogue.codes().appeal(shown[i].slot);
    plain[i] *= appeal ? scale * odds(-appeal) : scale;
  }
  if (judge) judge_appeal(crowd, feedback, shown, plain);

  // A user counts up to their first click on an item, and each showing that they ignore says less than the last.
  for (size_t i = 0; i < shown.size(); ++i) {
    const Impression& item = shown[i];
    if (item.voice == 0) continue;
    Appeal::note_showing(crowd.activity[item.slot], item.clicked ? feedback.shared_weight() : 0,
                         item.novelty * plain[i]);
    if (crowd.published.appeal) crowd.changed.push_back(item.slot);
  }
  crowd.clicks +=
      static_cast<float>(feedback.clicks.size()) * feedback.shared_weight() - crowd.clicks / kSlatesRemembered;
  crowd.predicted += predicted - crowd.predicted / kSlatesRemembered;
  crowd.n_slates += 1 - crowd.n_slates / kSlatesRemembered;
}

void publish_appeal(Model& model) {
  Crowd& crowd = model.crowd;
  const bool paid = crowd.published.appeal, pays = model.settings.use_appeal && crowd.appeal_gain.pays(paid);
  const float trust = crowd.trust();
  const auto publish = [&](Slot slot) {
    const ItemActivity& item = crowd.activity[slot];
    if (item.clicks + item.expected > 0) model.catalogue.set_appeal(slot, pays ? Appeal::of(item, trust) : item.prior);
  };
  for (const Slot slot : crowd.changed) model.catalogue.codes().fetch_head(slot), crowd.activity.fetch(slot);
  std::ranges::for_each(crowd.changed, publish);
  crowd.changed.clear();
  for (Slot slot = 0; pays != paid && slot < model.catalogue.codes().size(); ++slot) publish(slot);
  crowd.published.appeal = pays;
}

}  // namespace pyrec
