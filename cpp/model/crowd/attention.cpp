#include "model/crowd/attention.h"

namespace pyrec {
namespace {

constexpr float kLeastAttention = 1e-4f;

// The fifth place has half the attention of the first, until clicks say otherwise.
float prior_at(size_t bin) {
  const size_t later = bin - Attention::kOwnBins;
  return 1 / (1 + static_cast<float>(bin < Attention::kOwnBins ? bin : (4 + later % 4) << (2 + later / 4)) / 4);
}

}  // namespace

void Attention::fade(float left) {
  for (size_t bin = 0; bin < kBins; ++bin) clicks_[bin] *= left, expected_[bin] *= left;
}

Attention::Curve Attention::curve() const {
  constexpr float kPriorClicks = 1;
  // Pool adjacent violators: a block of places that would rise joins the one above it.
  struct Block {
    float clicks, expected;
    size_t end;
  } blocks[kBins];
  size_t n = 0;
  for (size_t bin = 0; bin < kBins; ++bin) {
    const float above = bin ? blocks[n - 1].clicks / blocks[n - 1].expected * prior_at(bin) / prior_at(bin - 1) : 1;
    Block block{clicks_[bin] + kPriorClicks, expected_[bin] + kPriorClicks / std::max(above, kLeastAttention), bin + 1};
    for (; n && block.clicks / block.expected > blocks[n - 1].clicks / blocks[n - 1].expected; --n)
      block.clicks += blocks[n - 1].clicks, block.expected += blocks[n - 1].expected;
    blocks[n++] = block;
  }
  Curve values;
  for (size_t bin = 0, i = 0; bin < kBins; ++bin) {
    i += bin == blocks[i].end;
    values[bin] = std::max(blocks[i].clicks / blocks[i].expected, kLeastAttention);
  }
  return values;
}

void Attention::transfer(Archive& archive) {
  archive(clicks_, expected_);
  archive.require(std::ranges::all_of(clicks_, is_count) && std::ranges::all_of(expected_, is_count),
                  "the attention is wrong");
}

}  // namespace pyrec
