#include "index/sign_blocks.h"

namespace pyrec {

ScanQuery::ScanQuery(const int16_t* vector, size_t width) : CoarseQuery(vector, width, 1), exact_(vector) {
  using Table = uint8_t __attribute__((vector_size(16)));
  constexpr uint8_t o = 0, X = 255;  // for each bit, the entries that have it
  constexpr Table kHaving[] = {{o, X, o, X, o, X, o, X, o, X, o, X, o, X, o, X},
                               {o, o, X, X, o, o, X, X, o, o, X, X, o, o, X, X},
                               {o, o, o, o, X, X, X, X, o, o, o, o, X, X, X, X},
                               {o, o, o, o, o, o, o, o, X, X, X, X, X, X, X, X}};
  const size_t n_bytes = width / 8;
  for (size_t byte = 0; byte < n_bytes; ++byte) {
    const int8_t* levels = this->levels() + byte / 16 * kBlock + byte % 16;
    for (size_t half = 0; half < 2; ++half) {
      Table table = Table{} + kTableOffset;
      for (size_t bit = 0; bit < 4; ++bit) {
        const auto level = static_cast<uint8_t>(levels[16 * (4 * half + bit)]);
        table += kHaving[bit] & level;
      }
      std::memcpy(tables_ + 16 * (half * n_bytes + byte), &table, sizeof table);
    }
  }
}

void SignBlocks::resize(size_t n, size_t width) {
  width_ = width;
  bytes_.resize((n + kScanned - 1) / kScanned * kScanned * width / 8);
  bytes_.shrink_to_fit();
}

void SignBlocks::set(size_t index, std::span<const uint8_t> signs) {
  const size_t lane = index % kScanned;
  uint8_t* place = &bytes_[(index - lane) * signs.size() + lane % 8 * 2 + lane / 8];
  for (size_t byte = 0; byte < signs.size(); ++byte) place[byte * kScanned] = signs[byte];
}

void SignBlocks::estimate(const ScanQuery& query, size_t first, std::span<float> cosines) const {
  int32_t sums[kMaxRanked];
  scan(query, first, cosines.size(), sums);
  const float slope = query.slope(), offset = query.offset();
  for (size_t i = 0; i < cosines.size(); ++i) cosines[i] = slope * static_cast<float>(sums[i]) + offset;
}

}  // namespace pyrec
