#include "model/user/topics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "index/graph.h"
#include "index/projection.h"
#include "model/user/clusters.h"

#include "base/slot_set.h"

namespace pyrec {
namespace {

constexpr size_t kShortHistory = 3;                         // items: too few to tell how tight a cluster is
constexpr float kAlikeSpreads = 1.5f, kAlikeCosine = 0.6f;  // at either, two clusters are one
constexpr float kBlendForASpread = 0.2f;  // weight, for each spread of likeness: alike clusters may be one taste
constexpr float kLean = 2;  // the whole history's weight in a loose cluster, beside its own 1: best on real readers
constexpr float kTopicsApart =
    0.6f;  // a cluster whose items are this much nearer each other than the rest stands alone
// Items added to each topic's size, so that a few items do not rank the topics. Longer histories have more stray ones.
constexpr float kShortPriorItems = 4, kPriorItems = 6;

// Items of the catalogue that a history is contrasted with. Their cost grows with the history's own.
constexpr size_t kSamplePerItem = 12, kSmallestSample = 32, kLargestSample = 1024;
constexpr size_t kContrastSteps = 3;     // of gradient ascent: more fit the sample
constexpr float kContrastLogits = 1.2f;  // for a cosine one spread higher, in choosing from the catalogue
constexpr float kContrastRate = 0.5f;    // the longest step, as a share of the gradient
constexpr float kContrastSpreads = 4;    // caps a cosine, so that one close item does not stand for the whole catalogue
// Spreads of support. With less than the least, contrast only magnifies noise; this much more earns half a step.
constexpr float kLeastSupport = 10, kHalfSupport = 40;

// Turns logits into shares that add up to 1.
void to_shares(std::span<float> values) {
  const float highest = std::ranges::max(values);
  float total = 0;
  for (float& value : values) total += value = std::exp(value - highest);
  for (float& value : values) value /= total;
}

// The sum of an item's cosines with the cluster's other items, on average.
float support_of(const Cluster& cluster) { return cluster.length * cluster.length / cluster.size() - 1; }

// Live items from all over the catalogue, the same for every user.
std::vector<Slot> sample_catalogue(const Codes& codes, size_t n) {
  std::vector<Slot> sample = entry_points(codes.size(), n);
  std::erase_if(sample, [&](Slot slot) { return !codes.live(slot); });
  return sample;
}

// For a short history. The more alike two clusters are, the likelier that one taste is behind both.
void lean_together(std::vector<Cluster>& clusters, float blend, float spread) {
  const std::vector<Cluster> apart = clusters;
  for (size_t a = 0; a < clusters.size(); ++a) {
    Cluster& cluster = clusters[a];
    for (size_t b = 0; b < apart.size(); ++b) {
      if (b == a) continue;
      const float cosine = dot(apart[a].sum, apart[b].sum) / std::max(apart[a].length * apart[b].length, 1e-9f);
      const float weight = std::clamp(blend + kBlendForASpread * cosine / spread, 0.0f, 1.0f);
      cluster.add(apart[b], weight);
    }
    cluster.aim();
  }
}

// A mean points at whatever is common near its items. Gradient steps on the likelihood of choosing those items from
// the catalogue turn it toward what sets them apart.
void contrast(const Codes& codes, std::span<const Slot> sample, float spread, Cluster& cluster) {
  const float support = support_of(cluster) / spread - kLeastSupport;
  if (support <= 0 || sample.size() < kSmallestSample) return;
  const std::vector<float> chosen = cluster.sum;
  const float length = cluster.length, sharpness = kContrastLogits / spread;
  const float rate = kContrastRate * support / (support + kHalfSupport);
  std::vector<float> chances(sample.size());
  for (size_t step = 0; step < kContrastSteps; ++step) {
    for (size_t i = 0; i < sample.size(); ++i)
      chances[i] = sharpness * std::min(codes.cosine(cluster.query.data(), sample[i]), kContrastSpreads * spread);
    to_shares(chances);
    Cluster expected(chosen.size());
    for (size_t i = 0; i < sample.size(); ++i) expected.add(codes, sample[i], chances[i]);
    const float scale = length / cluster.length;
    for (size_t i = 0; i < chosen.size(); ++i)
      cluster.sum[i] = scale * cluster.sum[i] + rate * (chosen[i] - cluster.size() * expected.sum[i]);
    cluster.aim();
  }
  for (float& value : cluster.sum) value *= length / cluster.length;  // the evidence is the same
  cluster.length = length;
}

// Most of a real reader's clusters are loose, and an item that suits both one of them and the whole history is the
// best bet. A tight cluster that is unlike the rest is an interest of its own, which leaning would drown.
float lean(const Cluster& cluster, const Cluster& whole) {
  const float size = cluster.size(), rest = whole.size() - size;
  const float within = support_of(cluster) / size;  // not size - 1: the items were picked for being alike
  const float across = (dot(cluster.sum, whole.sum) - cluster.length * cluster.length) / (size * rest);
  return kLean * std::clamp(1 - (within - across) / kTopicsApart, 0.0f, 1.0f);
}

void refine(const Codes& codes, size_t n_items, float spread, std::vector<Cluster>& clusters) {
  join_clusters(clusters, kMaxTastes, std::min(kAlikeSpreads * spread, kAlikeCosine));
  const std::vector<Slot> sample = sample_catalogue(codes, std::min(kSamplePerItem * n_items, kLargestSample));
  if (clusters.size() == 1) return contrast(codes, sample, spread, clusters[0]);

  Cluster whole(codes.width());
  for (const Cluster& cluster : clusters) whole.absorb(cluster);
  Cluster target = whole;
  contrast(codes, sample, spread, target);
  for (Cluster& cluster : clusters) {
    const float weight = lean(cluster, whole);
    contrast(codes, sample, spread, cluster);
    const float own_length = cluster.length;
    cluster.add(target, weight * cluster.length / target.length);
    cluster.aim();
    // The taste is steadier for what it borrowed, but no steadier than the history as one.
    cluster.length = std::max(own_length, std::min(cluster.length, whole.length));
  }
}

}  // namespace

std::vector<Topic> find_topics(const Codes& codes, std::span<const Slot> history, size_t most, float split, float blend,
                               float spread) {
  const auto n = static_cast<float>(history.size());
  // Logs repeat an article when its page is opened again, which says little more about the reader.
  std::vector<Slot> distinct(history.begin(), history.end());
  if (history.size() > kShortHistory) drop_repeats(distinct);
  history = distinct;
  std::vector<Cluster> clusters = cluster_items(codes, history, most, split);
  const bool is_short = history.size() <= kShortHistory;
  if (is_short)
    lean_together(clusters, blend, spread);
  else
    refine(codes, history.size(), spread, clusters);

  const float prior = is_short ? kShortPriorItems : kPriorItems;
  const float total = static_cast<float>(history.size()) + prior * static_cast<float>(clusters.size());
  std::vector<Topic> topics;
  for (Cluster& cluster : clusters)
    topics.push_back({std::move(cluster.query), (cluster.size() + prior) * n / total, std::max(cluster.length, 1.0f)});
  return topics;
}

}  // namespace pyrec
