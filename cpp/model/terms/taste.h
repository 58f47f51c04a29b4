// How near an item is to the user's tastes, to their last click, to the nearest of their last five, and to two running
// means of their clicks. Cosines are counted in threes of spreads.
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct TasteTerm {
  static constexpr const char* kName = "taste";
  static constexpr size_t kFeatures = 5;

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    constexpr size_t kSingle = 5;
    const Codes& codes = score.codes();
    const auto& clicks = score.moment.user.reading.clicks;
    if (score.moment.model.catalogue.space().cells.size() == 0 || clicks.empty() ||
        !score.moment.model.settings.use_taste)
      return;
    const size_t width = codes.width(), n_single = std::min(clicks.size(), kSingle);
    Scratch<int16_t, (kSingle + 2) * 384> queries((n_single + 2) * width);
    for (size_t i = 0; i < n_single; ++i) codes.as_query(clicks[i].slot, &queries[(2 + i) * width]);
    for (size_t mean = 0; const float kept : {0.6f, 0.92f}) {
      const int8_t* rows[Reading::kClicks];
      float weights[Reading::kClicks], weight = 1;
      for (size_t i = 0; i < clicks.size(); ++i, weight *= kept)
        rows[i] = codes.code(clicks[i].slot), weights[i] = weight * codes.scale(clicks[i].slot);
      int16_t* query = &queries[mean++ * width];
      std::fill_n(query, width, 0);
      kernels().move(query, rows, weights, clicks.size(), width);
    }

    Scratch<Match, 256> matches(slots.size());
    Scratch<Products, 256> products(slots.size());
    score.match(slots, matches.data());
    codes.dots(queries.data(), n_single + 2, slots, products.data());
    const float unit = 1 / (3 * score.moment.model.catalogue.space().spread);
    for (size_t i = 0; i < slots.size(); ++i) {
      const float scale = unit * codes.scale(slots[i]) / kUnit;
      out[0][i] = unit * (matches[i].utility - score.most_at(0)) / score.slope();
      for (size_t k = 0; k < 3; ++k) out[1 + k][i] = scale * static_cast<float>(products[i][k]);
      out[4][i] = scale * static_cast<float>(*std::max_element(products[i] + 2, products[i] + 2 + n_single));
    }
  }
};

}  // namespace pyrec
