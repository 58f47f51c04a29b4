#include "topics.h"

#include <algorithm>
#include <cmath>

namespace pyrec {
namespace {

constexpr size_t kRounds = 4;

struct Cluster {
  std::vector<float> sum;
  Topic topic;

  explicit Cluster(size_t width) : sum(width), topic{std::vector<int16_t>(width), 0, 0} {}

  void add(const Codes& codes, Slot slot) {
    const int8_t* code = codes.code(slot);
    const float scale = codes.scale(slot);
    for (size_t i = 0, n = sum.size(); i < n; ++i) sum[i] += scale * code[i];
    ++topic.size;
  }

  void aim() {
    float lanes[16] = {}, square = 1e-6f;
    for (size_t at = 0; at < sum.size(); at += 16)
      for (size_t i = 0; i < 16; ++i) lanes[i] += sum[at + i] * sum[at + i];
    for (const float lane : lanes) square += lane;
    const float scale = (kUnit - 1) / std::sqrt(square);
    for (size_t i = 0; i < sum.size(); ++i) topic.query[i] = static_cast<int16_t>(static_cast<int32_t>(sum[i] * scale));
    topic.mass = std::max(std::sqrt(square), 1.0f);
  }
};

std::pair<size_t, float> nearest(const Codes& codes, const std::vector<Cluster>& clusters, Slot slot) {
  std::pair<size_t, float> best{0, kBarred};
  for (size_t i = 0; i < clusters.size(); ++i)
    if (const float cosine = codes.cosine(clusters[i].topic.query.data(), slot); cosine > best.second)
      best = {i, cosine};
  return best;
}

}  // namespace

std::vector<Topic> find_topics(const Codes& codes, std::span<const Slot> history, size_t most, float split,
                               float blend) {
  // Each item joins the nearest cluster or starts one; rounds of k-means then undo the accidents of order.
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

  std::vector<float> total(codes.width());
  for (const Cluster& cluster : clusters)
    for (size_t i = 0; i < total.size(); ++i) total[i] += cluster.sum[i];
  std::vector<Topic> topics;
  for (Cluster& cluster : clusters) {
    // The others count as two items at most, so they matter only to a small cluster.
    const float others = static_cast<float>(history.size()) - cluster.topic.size;
    const float weight = blend * std::min(1.0f, 2 / std::max(others, 1.0f));
    for (size_t i = 0; i < total.size(); ++i) cluster.sum[i] += weight * (total[i] - cluster.sum[i]);
    cluster.aim();
    topics.push_back(std::move(cluster.topic));
  }
  return topics;
}

}  // namespace pyrec
