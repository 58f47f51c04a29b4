// Grouping a user's clicks by subject, for their tastes and for their interests.
#pragma once

#include <span>
#include <vector>

#include "index/codes.h"

namespace pyrec {

struct Cluster {
  explicit Cluster(size_t width) : sum(width), query(width) {}

  void add(const Codes& codes, Slot slot, float weight = 1);
  void add(const Cluster& other, float weight);
  // Takes over the other's items too.
  void absorb(const Cluster& other);
  // Follows any change to the sum.
  void aim();
  float size() const { return static_cast<float>(items.size()); }

  std::vector<Slot> items;
  std::vector<float> sum;
  std::vector<int16_t> query;  // the sum as a unit vector
  float length = 0;            // of the sum
};

// Spherical k-means, seeded by farthest-first traversal (Gonzalez 1985). It makes at most `most` clusters, and adds one
// only for an item whose cosine to every seed is below `split`.
std::vector<Cluster> cluster_items(const Codes& codes, std::span<const Slot> items, size_t most, float split);

// Joins the two clusters whose items are most alike on average, while there are more than `most`, or while two point
// the same way, with a cosine of `alike`.
void join_clusters(std::vector<Cluster>& clusters, size_t most, float alike);

}  // namespace pyrec
