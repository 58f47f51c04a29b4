#include "policy/boosts.h"

#include <algorithm>

namespace pyrec {
namespace {

constexpr float kTierWidth = 1;    // logits: tags that are boosted about alike share a search
constexpr size_t kMostRaised = 2;  // tiers; with the lowered and the whole, they fit a user's pools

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

std::vector<Boosts::Tier> Boosts::tiers() const {
  std::vector<std::pair<float, const std::string*>> raised;
  Tags lowered;
  float most_bonus = 0;
  for (const auto& [tag, logit] : logits_) {
    logit > 0 ? void(raised.emplace_back(logit, &tag)) : lowered.push_back(tag);
    most_bonus += std::max(logit, 0.0f);
  }
  std::ranges::stable_sort(raised, std::greater{}, [](const auto& boost) { return boost.first; });
  std::vector<Tier> tiers;
  for (float top = 0; const auto& [logit, tag] : raised) {
    if (tiers.empty() || (logit < top - kTierWidth && tiers.size() < kMostRaised)) {
      tiers.push_back({{}, {}, most_bonus});
      top = logit;
    }
    tiers.back().needed.push_back(*tag);
    most_bonus -= logit;
  }
  if (!lowered.empty()) tiers.push_back({{}, std::move(lowered), 0});
  return tiers;
}

}  // namespace pyrec
