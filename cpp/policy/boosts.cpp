#include "policy/boosts.h"

#include <algorithm>

#include "index/tag_set.h"

namespace pyrec {
namespace {

constexpr float kTierWidth = 1;    // logits: tags that are boosted about alike share a search
constexpr size_t kMostRaised = 2;  // tiers; with the lowered and the whole, they fit a user's pools
constexpr size_t kSampled = 96;    // items of a tag, to tell whether it meets others

}  // namespace

void Boosts::add(const std::string& tag, double factor) {
  if (factor != 1) logits_[tag] = static_cast<float>(std::log(factor));
}

float Boosts::bonus(const Labels& labels, Slot slot) const {
  float sum = 0;
  for (const std::string& tag : any() ? labels.tags(slot) : std::span<const std::string>())
    if (const auto found = logits_.find(tag); found != logits_.end()) sum += found->second;
  return sum;
}

std::vector<Boosts::Tier> Boosts::tiers(const Labels& labels) const {
  if (!any()) return {};
  std::vector<std::pair<float, const std::string*>> raised;
  Tags lowered;
  for (const auto& [tag, logit] : logits_) logit > 0 ? void(raised.emplace_back(logit, &tag)) : lowered.push_back(tag);
  std::ranges::stable_sort(raised, std::greater{}, [](const auto& boost) { return boost.first; });
  std::vector<Tier> tiers;
  for (float top = 0; const auto& [logit, tag] : raised) {
    if (tiers.empty() || (logit < top - kTierWidth && tiers.size() < kMostRaised)) {
      tiers.push_back({{Tags()}, {}});
      top = logit;
    }
    tiers.back().needed[0].push_back(*tag);
  }
  if (!lowered.empty()) tiers.push_back({{}, std::move(lowered)});
  if (const auto both = overlap(labels)) tiers.insert(tiers.begin(), *both);
  return tiers;
}

// The items of the most raised tag that also have another raised tag, and no lowered one. There is no such tier where
// items seldom have two boosted tags, as with sections, since a search that finds nothing is the slowest.
std::optional<Boosts::Tier> Boosts::overlap(const Labels& labels) const {
  if (logits_.size() < 2) return {};
  const auto& [first, most] = *std::ranges::max_element(logits_, {}, [](const auto& boost) { return boost.second; });
  const TaggedItems* items = labels.tagged(first);
  if (most < 0 || !items) return {};
  Tags others, lowered;
  for (const auto& [tag, logit] : logits_)
    if (tag != first) (logit > 0 ? others : lowered).push_back(tag);
  const std::span<const Slot> slots = items->slots();
  const auto meets = [&](const Tags& tags) {
    const TagSet set(labels, tags);
    for (size_t i = 0; set.most_items() && i < std::min(kSampled, slots.size()); ++i)
      if (set.holds(slots[slots.size() <= kSampled ? i : below(mix(i) >> 32, slots.size())])) return true;
    return false;
  };
  if (!meets(others)) others.clear();
  if (!meets(lowered)) lowered.clear();
  if (others.empty() && lowered.empty()) return {};
  Tier tier{{{first}}, lowered};
  if (!others.empty()) tier.needed.push_back(others);
  return tier;
}

}  // namespace pyrec
