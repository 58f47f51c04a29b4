#include "model/crowd/fatigue.h"

namespace pyrec {
namespace {

using namespace situation;

constexpr float kMostFatigue = 5;                            // logits
constexpr float kKeptIfIgnored = 0.8f, kFatigueWeight = 30;  // the prior share of its odds, and its expected clicks

// The prior for a repeat, in clicks, which fades by a factor of e for every `patience` clicks that were expected.
struct Hope {
  float clicks, patience, weight;
};
constexpr Hope kUsualHope{0.4f, 2, 1};  // a world without repeats costs a few slates in all
constexpr Hope kHighHope{3, 8, 4};      // a little bad luck must not end the trial of a likely repeat
constexpr float kPayingShare = 3;       // a repeat pays if it gets one in so many of its expected clicks

constexpr float kFlattery = 2;  // a taste has moved toward what was clicked, and expects so many times too much of it

}  // namespace

void Fatigue::fade(float left) {
  for (size_t i = 0; i < kCount; ++i) clicks_[i] *= left, expected_[i] *= left;
}

Fatigue::Logits Fatigue::logits() const {
  const auto clicks = [this](size_t i) { return static_cast<float>(clicks_[i]); };
  const auto expected = [this](size_t i) { return static_cast<float>(expected_[i]); };
  Logits logits{};
  for (size_t i = kFresh + 1; i < kClickedEarlier; ++i) {
    const float prior = kKeptIfIgnored * std::exp(logits[i - 1]) * kFatigueWeight;
    logits[i] =
        std::clamp(std::log((clicks(i) + prior) / (expected(i) + kFatigueWeight)), -kMostFatigue, logits[i - 1]);
  }

  // The share of repeats that readers will still consider. Hope fades exponentially while none is clicked, and the
  // share counts twice, since a favourite's high odds would otherwise make up for a low share.
  for (size_t i = kClickedEarlier; i < kCount; ++i) {
    // A repeat is likely in a new session, or at a lag next to one that pays.
    const auto pays = [&](size_t other) { return kPayingShare * clicks(other) > expected(other) + 1; };
    const bool has_shorter_lag = i > kClickedThisSession && i != kInHistory;
    const bool has_longer_lag = i + 1 != kInHistory && i + 1 != kCount;
    const bool likely = i == kClickedEarlier || (has_shorter_lag && pays(i - 1)) || (has_longer_lag && pays(i + 1));
    const Hope& hope = likely ? kHighHope : kUsualHope;
    const float share =
        (clicks(i) + hope.clicks * std::exp(-expected(i) / hope.patience) + 1e-12f) / (expected(i) + hope.weight);
    logits[i] = std::clamp(2 * std::log(kFlattery * share), kHopeless, 0.0f);
  }
  return logits;
}

void Fatigue::transfer(Archive& archive) {
  archive(clicks_, expected_);
  const auto is_sound = [](double count) { return is_count(static_cast<float>(count)); };
  archive.require(std::ranges::all_of(clicks_, is_sound) && std::ranges::all_of(expected_, is_sound),
                  "the counts of repeats are wrong");
}

}  // namespace pyrec
