// The subjects of a user's clicks, for a diverse slate.
//
// Tastes lean toward what the user reads most, which predicts the next click best but drowns a lesser interest. These
// stay apart, and an item is scored as if the nearest of them were a taste.
#pragma once

#include "model/lasting_score.h"
#include "model/user/clusters.h"

namespace pyrec {

// A view, made for each slate.
class Interests {
 public:
  Interests(const LastingScore& lasting, size_t n_places);

  size_t size() const { return clusters_.size(); }
  const int16_t* query(size_t interest) const { return clusters_[interest].query.data(); }
  std::span<const Slot> clicks(size_t interest) const { return clusters_[interest].items; }

  // Raises the candidates that suit an interest better than any taste, in full from a `diversity` of a half.
  void lift(std::span<Candidate> candidates, float diversity) const;

 private:
  const LastingScore& lasting_;
  std::vector<Cluster> clusters_;
  std::vector<float> biases_;
};

}  // namespace pyrec
