#include "model/topics.h"

#include <algorithm>
#include <cmath>

#include "index/graph.h"

namespace pyrec {
namespace {

constexpr size_t kRounds = 4;         // of k-means and of EM: later ones move few items
constexpr size_t kContrastSteps = 3;  // of gradient ascent: more fit the sample
constexpr size_t kLongHistory = 6;    // items: a shorter history says too little to be refined
// Items of the catalogue that a history is contrasted with. Their cost grows with the history's own.
constexpr size_t kSamplePerItem = 12, kSmallestSample = 32, kLargestSample = 1024;
constexpr float kLeastLogits = 0.6f;     // for a cosine one spread higher, in sharing out an item
constexpr float kLogitsForFit = 0.27f;   // the same, for each spread of fit: tight topics are surer of their items
constexpr float kContrastLogits = 0.9f;  // the same, in choosing from the catalogue
constexpr float kContrastRate = 0.5f, kContrastItems = 15;  // the longest step, and the items that earn half of it
constexpr float kContrastSpreads = 4;  // caps a cosine, so that one close item does not stand for the whole catalogue
constexpr float kAlikeSpreads = 3, kAlikeCosine = 0.6f;  // at either, two clusters are one
constexpr float kBlendForASpread = 0.2f;  // weight, for each spread of likeness: alike clusters may be one taste
constexpr float kPriorItems = 4;          // added to each topic's size, so that a few items do not rank the topics

void add_item(std::vector<float>& sum, const Codes& codes, Slot slot, float weight) {
  const int8_t* __restrict code = codes.code(slot);
  const float scale = weight * codes.scale(slot);
  for (size_t i = 0, n = sum.size(); i < n; ++i) sum[i] += scale * code[i];
}

float dot(const std::vector<float>& a, const std::vector<float>& b) {
  float lanes[16] = {}, total = 0;
  for (size_t at = 0; at < a.size(); at += 16)
    for (size_t i = 0; i < 16; ++i) lanes[i] += a[at + i] * b[at + i];
  for (const float lane : lanes) total += lane;
  return total;
}

// Turns logits into shares that add up to 1.
void softmax(std::span<float> values) {
  const float highest = std::ranges::max(values);
  float total = 0;
  for (float& value : values) total += value = std::exp(value - highest);
  for (float& value : values) value /= total;
}

struct Cluster {
  std::vector<float> sum;
  float length = 0;  // of the sum, when it was last aimed
  Topic topic;

  explicit Cluster(size_t width) : sum(width), topic{std::vector<int16_t>(width), 0, 0} {}

  void add(const Codes& codes, Slot slot, float weight = 1) {
    add_item(sum, codes, slot, weight);
    topic.size += weight;
  }

  void aim() {
    length = std::sqrt(dot(sum, sum) + 1e-6f);
    const float scale = (kUnit - 1) / length;
    for (size_t i = 0; i < sum.size(); ++i) topic.query[i] = static_cast<int16_t>(static_cast<int32_t>(sum[i] * scale));
    topic.mass = std::max(length, 1.0f);
  }
};

std::pair<size_t, float> nearest(const Codes& codes, const std::vector<Cluster>& clusters, Slot slot) {
  std::pair<size_t, float> best{0, kBarred};
  for (size_t i = 0; i < clusters.size(); ++i)
    if (const float cosine = codes.cosine(clusters[i].topic.query.data(), slot); cosine > best.second)
      best = {i, cosine};
  return best;
}

// Each item joins the nearest cluster or starts one; rounds of k-means then undo the accidents of order.
std::vector<Cluster> partition(const Codes& codes, std::span<const Slot> history, size_t most, float split) {
  std::vector<Cluster> clusters;
  for (const Slot slot : history) {
    auto [index, cosine] = nearest(codes, clusters, slot);
    if (clusters.empty() || (cosine < split && clusters.size() < most)) {
      index = clusters.size();
      clusters.emplace_back(codes.width());
    }
    clusters[index].add(codes, slot);
    clusters[index].aim();
  }
  for (size_t round = 0; round < kRounds && clusters.size() > 1 && history.size() > clusters.size() + 1; ++round) {
    std::vector<Cluster> next(clusters.size(), Cluster(codes.width()));
    for (const Slot slot : history) next[nearest(codes, clusters, slot).first].add(codes, slot);
    std::erase_if(next, [](const Cluster& cluster) { return cluster.topic.size == 0; });
    for (Cluster& cluster : next) cluster.aim();
    clusters = std::move(next);
  }
  return clusters;
}

// Live items from all over the catalogue, the same for every user.
std::vector<Slot> sample_catalogue(const Codes& codes, size_t n) {
  std::vector<Slot> sample = entry_points(codes.size(), n);
  std::erase_if(sample, [&](Slot slot) { return !codes.live(slot); });
  return sample;
}

// Joins clusters that point the same way, and drops those that hardly an item belongs to.
void simplify(std::vector<Cluster>& clusters, float alike) {
  for (size_t a = 0; a < clusters.size(); ++a) {
    for (size_t b = clusters.size() - 1; b > a; --b) {
      Cluster &kept = clusters[a], &other = clusters[b];
      if (dot(kept.sum, other.sum) < alike * kept.length * other.length) continue;
      for (size_t i = 0; i < kept.sum.size(); ++i) kept.sum[i] += other.sum[i];
      kept.topic.size += other.topic.size;
      kept.aim();
      clusters.erase(clusters.begin() + static_cast<ptrdiff_t>(b));
    }
  }
  std::erase_if(clusters, [](const Cluster& cluster) { return cluster.topic.size < 0.5f; });
}

// Expectation-maximisation: items are shared among the clusters that they fit. An item's fit leaves out its own part
// of the cluster, so splits that are mere chance melt away.
void soften(const Codes& codes, std::span<const Slot> history, float spread, std::vector<Cluster>& clusters) {
  const size_t n = clusters.size();
  if (n < 2) return;
  std::vector<float> shares(history.size() * n), cosines(shares.size());
  for (size_t item = 0; item < history.size(); ++item)
    shares[item * n + nearest(codes, clusters, history[item]).first] = 1;
  for (size_t round = 0;; ++round) {
    clusters.assign(n, Cluster(codes.width()));
    for (size_t at = 0; at < shares.size(); ++at)
      if (shares[at] > 1e-3f) clusters[at % n].add(codes, history[at / n], shares[at]);
    for (Cluster& cluster : clusters) cluster.aim();
    if (round == kRounds) break;

    float fit = 0;  // the mean cosine of an item to its clusters, in spreads
    for (size_t at = 0; at < shares.size(); ++at) {
      const Cluster& cluster = clusters[at % n];
      const float own = shares[at], along = cluster.length * codes.cosine(cluster.topic.query.data(), history[at / n]);
      const float rest = std::max(cluster.length * cluster.length - 2 * own * along + own * own, 0.25f);
      cosines[at] = (along - own) / std::sqrt(rest);
      fit += own * cosines[at] / (spread * static_cast<float>(history.size()));
    }
    const float sharpness = std::max(kLeastLogits, kLogitsForFit * fit) / spread;
    for (size_t at = 0; at < shares.size(); ++at) shares[at] = sharpness * cosines[at];
    for (size_t at = 0; at < shares.size(); at += n) softmax({&shares[at], n});
  }
  simplify(clusters, std::min(kAlikeSpreads * spread, kAlikeCosine));
}

// The more alike two clusters are, the likelier that one taste is behind both. The others count as two items at most,
// so they matter only to a small cluster.
void lean_together(std::vector<Cluster>& clusters, size_t n_items, float blend, float spread) {
  const std::vector<Cluster> apart = clusters;
  for (size_t a = 0; a < clusters.size(); ++a) {
    Cluster& cluster = clusters[a];
    const float share = std::min(1.0f, 2 / std::max(static_cast<float>(n_items) - cluster.topic.size, 1.0f));
    for (size_t b = 0; b < apart.size(); ++b) {
      if (b == a) continue;
      const float cosine = dot(apart[a].sum, apart[b].sum) / std::max(apart[a].length * apart[b].length, 1e-9f);
      const float weight = share * std::clamp(blend + kBlendForASpread * cosine / spread, 0.0f, 1.0f);
      for (size_t i = 0; i < cluster.sum.size(); ++i) cluster.sum[i] += weight * apart[b].sum[i];
    }
    cluster.aim();
  }
}

// A mean points at whatever is common near its items. Gradient steps on the likelihood of choosing those items from
// the catalogue turn it toward what sets them apart.
void contrast(const Codes& codes, std::span<const Slot> sample, float spread, Cluster& cluster) {
  const std::vector<float> chosen = cluster.sum;
  const float length = cluster.length, sharpness = kContrastLogits / spread;
  const float rate = kContrastRate * cluster.topic.size / (cluster.topic.size + kContrastItems);
  std::vector<float> chances(sample.size()), expected(chosen.size());
  for (size_t step = 0; step < kContrastSteps; ++step) {
    for (size_t i = 0; i < sample.size(); ++i)
      chances[i] = sharpness * std::min(codes.cosine(cluster.topic.query.data(), sample[i]), kContrastSpreads * spread);
    softmax(chances);
    std::ranges::fill(expected, 0);
    for (size_t i = 0; i < sample.size(); ++i) add_item(expected, codes, sample[i], chances[i]);
    const float scale = length / cluster.length;
    for (size_t i = 0; i < chosen.size(); ++i)
      cluster.sum[i] = scale * cluster.sum[i] + rate * (chosen[i] - cluster.topic.size * expected[i]);
    cluster.aim();
  }
  cluster.topic.mass = std::max(length, 1.0f);
}

}  // namespace

std::vector<Topic> find_topics(const Codes& codes, std::span<const Slot> history, size_t most, float split, float blend,
                               float spread) {
  std::vector<Cluster> clusters = partition(codes, history, most, split);
  std::vector<Slot> sample;
  if (history.size() >= kLongHistory)
    sample = sample_catalogue(codes, std::min(kSamplePerItem * history.size(), kLargestSample));
  const bool refine = sample.size() >= kSmallestSample;
  if (refine) soften(codes, history, spread, clusters);
  lean_together(clusters, history.size(), blend, spread);
  const float prior = kPriorItems * static_cast<float>(clusters.size()), n = static_cast<float>(history.size());
  std::vector<Topic> topics;
  for (Cluster& cluster : clusters) {
    if (refine) contrast(codes, sample, spread, cluster);
    cluster.topic.size = (cluster.topic.size + kPriorItems) * n / (n + prior);
    topics.push_back(std::move(cluster.topic));
  }
  return topics;
}

}  // namespace pyrec
