// Signs laid out for a scan, which is several times quicker than gathering each item's own.
#pragma once

#include <algorithm>
#include <vector>

#include "index/codes.h"

namespace pyrec {

// A unit query, with tables to look signs up in.
class ScanQuery : public CoarseQuery {
 public:
  ScanQuery(const int16_t* vector, size_t width);

  const int16_t* exact() const { return exact_; }
  const uint8_t* tables() const { return tables_; }

 private:
  const int16_t* exact_;
  alignas(64) uint8_t tables_[4 * kMaxDimension];
};

class SignBlocks {
 public:
  void resize(size_t n, size_t width);
  void set(size_t index, std::span<const uint8_t> signs);

  // The sign sums of n rows from `first` on, a multiple of kScanned. It rounds n up to one.
  void scan(const ScanQuery& query, size_t first, size_t n, int32_t* sums) const {
    kernels().scan(query.tables(), {bytes_.data() + first * width_ / 8, n, width_}, sums);
  }
  // The same as cosines, for at most kMaxRanked rows.
  void estimate(const ScanQuery& query, size_t first, std::span<float> cosines) const;
  void fetch() const { prefetch(bytes_.data(), std::min(bytes_.size(), kBytesAhead)); }

 private:
  static constexpr size_t kBytesAhead = 1536;  // the kernel asks for the rest itself

  std::vector<uint8_t> bytes_;
  size_t width_ = 0;
};

}  // namespace pyrec
