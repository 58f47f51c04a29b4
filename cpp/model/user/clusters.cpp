#include "model/user/clusters.h"

#include "base/scratch.h"
#include "index/projection.h"

namespace pyrec {

void Cluster::add(const Codes& codes, Slot slot, float weight) {
  const int8_t* __restrict code = codes.code(slot);
  const float scale = weight * codes.scale(slot);
  for (size_t i = 0, n = sum.size(); i < n; ++i) sum[i] += scale * code[i];
}

void Cluster::add(const Cluster& other, float weight) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * other.sum[i];
}

void Cluster::absorb(const Cluster& other) {
  add(other, 1);
  items.insert(items.end(), other.items.begin(), other.items.end());
  aim();
}

void Cluster::aim() {
  length = std::sqrt(dot(sum, sum) + 1e-6f);
  const float scale = (kUnit - 1) / length;
  for (size_t i = 0; i < sum.size(); ++i) query[i] = static_cast<int16_t>(static_cast<int32_t>(sum[i] * scale));
}

std::vector<Cluster> cluster_items(const Codes& codes, std::span<const Slot> items, size_t most, float split) {
  constexpr size_t kRounds = 2;  // later ones move few items
  std::vector<float> cosines(items.size(), kBarred);
  std::vector<size_t> nearest(items.size());
  std::vector<int16_t> queries(kMaxTastes * codes.width());
  Scratch<Products, 64> products(items.size());
  // The queries stand for the clusters from `first` on.
  const auto compare = [&](size_t n_queries, size_t first) {
    codes.dots(queries.data(), n_queries, items, products.data());
    for (size_t i = 0; i < items.size(); ++i) {
      const int32_t* best = std::max_element(products[i], products[i] + n_queries);
      if (const float cosine = static_cast<float>(*best) * codes.scale(items[i]) * (1 / kUnit); cosine > cosines[i])
        cosines[i] = cosine, nearest[i] = first + static_cast<size_t>(best - products[i]);
    }
  };
  codes.fetch(items);
  size_t n = 0;
  for (size_t next = 0; n < std::min(most, items.size()) && cosines[next] < split; ++n) {
    codes.as_query(items[next], queries.data());
    compare(1, n);
    next = static_cast<size_t>(std::ranges::min_element(cosines) - cosines.begin());
  }

  for (size_t round = 0;; ++round) {
    std::vector<Cluster> clusters(n, Cluster(codes.width()));
    for (size_t i = 0; i < items.size(); ++i) {
      clusters[nearest[i]].add(codes, items[i]);
      clusters[nearest[i]].items.push_back(items[i]);
    }
    std::erase_if(clusters, [](const Cluster& cluster) { return cluster.items.empty(); });
    for (Cluster& cluster : clusters) cluster.aim();
    n = clusters.size();
    if (round == kRounds || n < 2 || items.size() <= n + 1) return clusters;
    std::ranges::fill(cosines, kBarred);
    for (size_t index = 0; index < n; ++index)
      std::ranges::copy(clusters[index].query, &queries[index * codes.width()]);
    compare(n, 0);
  }
}

void join_clusters(std::vector<Cluster>& clusters, size_t most, float alike) {
  while (clusters.size() > 1) {
    std::tuple<float, size_t, size_t> best{kBarred, 0, 0};
    for (size_t a = 0; a < clusters.size(); ++a) {
      for (size_t b = a + 1; b < clusters.size(); ++b) {
        const float product = dot(clusters[a].sum, clusters[b].sum);
        if (clusters.size() > most || product >= alike * clusters[a].length * clusters[b].length)
          best = std::max(best, {product / (clusters[a].size() * clusters[b].size()), a, b});
      }
    }
    const auto [likeness, kept, gone] = best;
    if (likeness == kBarred) return;
    clusters[kept].absorb(clusters[gone]);
    clusters.erase(clusters.begin() + static_cast<ptrdiff_t>(gone));
  }
}

}  // namespace pyrec
