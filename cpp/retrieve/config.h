// The constants that trade the search's time for its recall. They were chosen together, for the least time at a recall
// of over 0.9 in every kind of session.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace pyrec {

struct SearchConfig {
  // `effort` scales the work. In a larger catalogue more items lie as near, and the same recall takes more of it.
  SearchConfig(float effort, size_t n_items)
      : effort(effort * std::sqrt(std::sqrt(std::max(static_cast<float>(n_items) / kUsualItems, 1.0f)))) {}

  static constexpr float kUsualItems = 120'000;

  float effort;

  // The walk.
  float pool_size = 112 * effort;                           // candidates kept: HNSW's ef
  float beam_width = 8 * effort;                            // candidates beyond the slate whose links are followed
  float opening_width = 32 * effort;                        // the same for a new pool
  float max_hops = 5 * effort;                              // candidates whose links one slate follows, at most
  float max_reranked = 64 * effort;                         // candidates scored exactly for one slate, at most
  float error_bound = 2.2f * std::sqrt(std::sqrt(effort));  // deviations by which an estimate may fall short

  // The sweep.
  float n_scanned = 10'000 * effort;  // items in the cells that it scans: an inverted file's nprobe, times a cell
  float max_shortfall = 5 * std::sqrt(std::sqrt(effort));  // spreads by which such a cell may trail the threshold
  float max_swept = 600 * std::sqrt(effort);               // items that it scores exactly, at most
  float sweep_error_bound = 1.1f * error_bound;
  float safe_spreads = 4.3f;  // the cosine above which a walk alone finds a query's best items
  float max_drift = 0.19f;    // of a query between two sweeps, where a walk is sure to miss items
};

}  // namespace pyrec
