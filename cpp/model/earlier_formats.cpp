#include "model/earlier_formats.h"

#include <map>

namespace pyrec {
namespace {

constexpr size_t kPositions = 16;

struct Learned {
  void transfer(Archive& archive) {
    archive(value);
    archive.skip<float>();
    archive.require(std::fabs(value) <= 10, "a weight is wrong");
  }
  float value;
};

struct DoubtedClick {
  void transfer(Archive& archive) { archive.skip<Slot, float, double, double>(); }
};
struct SavedActivity {
  void transfer(Archive& archive) { archive.skip<Slot, ItemActivity>(); }
};

// The linear weights go to the features that still mean the same, as they stood for a usual reader. The click model
// now knows of freshness by itself.
void read_weights(Archive& archive, Network& network) {
  std::map<std::string, std::pair<std::string_view, size_t>> places{
      {"tag0", {"tag", 0}}, {"co_reading0", {"co_reading", 11}}, {"co_reading1", {"co_reading", 4}}};
  for (size_t k = 0; k < ItemActivity::kCounts; ++k) places["trend" + std::to_string(k)] = {"trend", k};
  std::vector<std::string> names;
  archive(names);
  for (const std::string& name : names) {
    Learned usual, mid_visit, following, experienced;
    archive(usual, mid_visit, following, experienced);
    if (!places.contains(name)) continue;
    const auto [term, index] = places[name];
    const auto first = std::find(feature_terms().begin(), feature_terms().end(), term) - feature_terms().begin();
    network.set_linear(static_cast<size_t>(first) + index,
                       usual.value + (mid_visit.value + experienced.value) / 2 + following.value / 4);
  }
}

void read_followers(Archive& archive, Model& model, Neighbours& neighbours, Four lanes) {
  const size_t extent = model.catalogue.codes().size();
  std::vector<Slot> owners;
  archive.skip<uint8_t>();
  archive.slots(owners, extent);
  for (const Slot owner : owners) {
    uint32_t size;
    double time;
    uint64_t version;
    std::array<Slot, 64> followers;
    std::array<float, 64> counts{};
    archive.skip<Slot>();
    archive(size);
    archive.skip<float>();
    archive(time, version, followers, counts);
    archive.require(size <= followers.size() && is_time(time) && std::ranges::all_of(counts, is_count) &&
                        std::ranges::max(followers) < extent,
                    "the counts of co-reading are wrong");
    for (size_t i = 0; i < size; ++i)
      if (!model.catalogue.removals().since(followers[i], version))
        neighbours.add(model.catalogue, owner, followers[i], counts[i] * lanes, model.crowd.when(time));
  }
}

}  // namespace

void EarlierCrowd::read(Archive& archive, Model& model) {
  constexpr float kOne = 1 << 16;
  Crowd& crowd = model.crowd;
  for (size_t i = 0; i < situation::kCount + kPositions; ++i) {
    std::array<int64_t, 2> counts{};
    archive(counts);
    archive.require(std::ranges::min(counts) >= 0 && std::ranges::max(counts) < 1ll << 60, "a count is out of range");
    const float clicks = static_cast<float>(counts[0]) / kOne, expected = static_cast<float>(counts[1]) / kOne;
    i < situation::kCount ? crowd.fatigue_.count(i, clicks, expected)
                          : crowd.attention_[0].count(i - situation::kCount, clicks, expected);
  }
  Fatigue::Logits fatigue;
  archive.skip<uint64_t>();
  archive(fatigue);
  archive.skip<std::array<float, kPositions>>();
  archive.require(std::ranges::all_of(fatigue, [](float logit) { return logit >= Fatigue::kHopeless && logit <= 5; }),
                  "a factor is out of range");
  archive(model.catalogue);

  const Codes& codes = model.catalogue.codes();
  std::vector<float> appeals;
  for (Slot slot = 0; slot < codes.size(); ++slot)
    appeals.push_back(codes.live(slot) ? std::clamp(codes.standing(slot).appeal, -8.0f, 8.0f) : 0);
  Estimates stored;
  crowd.activity_.resize(codes.size());
  if (archive.version() == 2) read_crowd(archive, model, stored);
  // Each item keeps its appeal, and the weight of its evidence.
  std::vector<std::pair<float, Slot>> liked;
  for (Slot slot = 0; slot < codes.size(); ++slot) {
    ItemActivity& item = crowd.activity_[slot];
    item.prior = appeals[slot], item.clicks = item.expected * odds(appeals[slot]);
    if (item.prior > 0) liked.emplace_back(item.prior, slot);
  }
  std::ranges::sort(liked, std::greater{});
  for (size_t i = 0; i < std::min(liked.size(), Shortlists::kBest); ++i) crowd.lists_.note_hot(liked[i].second);
  crowd.appeal_weight_.set(1);
  crowd.begin(model.catalogue);
  if (archive.version() == 2) read_terms(archive, model);

  auto estimates = std::make_shared<Estimates>(*crowd.glance_.estimates);
  estimates->fatigue = fatigue;
  estimates->is_ranking = stored.is_ranking;
  crowd.publish(estimates);
}

void EarlierCrowd::read_crowd(Archive& archive, Model& model, Estimates& estimates) {
  Crowd& crowd = model.crowd;
  const size_t extent = model.catalogue.codes().size();
  float taste_weight, logged_share;
  uint64_t n_slates;
  archive(taste_weight);
  archive.skip<float>();
  archive(estimates.is_ranking);
  archive.skip<std::array<uint8_t, 4>>();
  archive(crowd.clock_);
  crowd.activity_.transfer(archive, extent);
  crowd.lists_.transfer(archive, extent);
  archive.skip<std::vector<Slot>>();
  read_weights(archive, model.ranker.attraction);
  read_weights(archive, model.ranker.featured);
  archive.skip<Learned, Learned, Learned, double, double>();
  archive(crowd.n_events_, n_slates);
  archive.skip<uint64_t, uint64_t, std::vector<float>, float, float>();
  archive(logged_share);
  archive.skip<std::array<float, 4>, std::vector<Slot>, std::vector<DoubtedClick>, std::vector<SavedActivity>>();
  archive.require(moderate(taste_weight) && moderate(logged_share) && crowd.n_events_ < 1ull << 62,
                  "what users have taught together is wrong");

  crowd.refreshed_after_ = crowd.n_events_;
  crowd.taste_weight_.set(taste_weight);
  crowd.has_slates_ = n_slates > 0;
  crowd.outside_share_ = n_slates ? std::clamp(logged_share, 0.0f, 1.0f) : crowd.n_events_ > 0;
  if (estimates.is_ranking) model.ranker.trust();
}

void EarlierCrowd::read_terms(Archive& archive, Model& model) {
  Crowd& crowd = model.crowd;
  std::vector<std::string> names;
  archive(names);
  for (const std::string& name : names) {
    if (name == "tag") archive(crowd.tags_);
    if (name == "co_reading") {
      read_followers(archive, model, crowd.neighbours_, Four{0, 1, 1, 1});
      read_followers(archive, model, crowd.neighbours_, Four{1, 0, 0, 0});
    }
    if (name != "freshness") continue;
    std::vector<double> arrivals;
    archive(arrivals);
    archive.skip<double>();
    archive.require(arrivals.size() <= model.catalogue.codes().size(), "the arrivals are wrong");
    for (Slot slot = 0; slot < arrivals.size(); ++slot) {
      Standing standing = model.catalogue.codes().standing(slot);
      if (standing.birth == Ageing::kUndated) standing.birth = Ageing::birth_at(crowd.clock_.to_real(arrivals[slot]));
      model.catalogue.set_standing(slot, standing);
    }
  }
  for (Slot slot = 0; slot < model.catalogue.codes().size(); ++slot)
    if (const float clicks = crowd.activity_[slot].counts[ItemActivity::kScales - 1]; clicks > 0)
      crowd.neighbours_.count_click(slot, clicks);
}

void EarlierCrowd::set_level(Crowd& crowd, float level) {
  constexpr float kClicks = 20;  // so that it soon gives way
  crowd.ageing_.count(Ageing::age(Ageing::kUndated, 0), kClicks, kClicks / odds(level));
  auto estimates = std::make_shared<Estimates>(*crowd.glance_.estimates);
  estimates->ageing.level = level;
  crowd.publish(estimates);
}

}  // namespace pyrec
