// An item or a caller's vector, as a query for the items that are nearest to it.
#pragma once

#include "index/catalogue.h"

namespace pyrec {

// A view of the catalogue.
class Probe {
 public:
  // A caller's vector, which has a direction.
  Probe(const Catalogue& catalogue, std::span<const float> vector);
  Probe(const Catalogue& catalogue, Slot item);

  // Between the callers' own vectors; after a refit, in the space that it learned.
  float cosine(Slot slot) const;
  // About 0 for two items that have nothing to do with each other.
  float centred_cosine(Slot slot) const { return codes_.cosine(query_.data(), slot); }
  // False for an item of which only the id is known.
  bool has_direction() const { return std::ranges::any_of(query_, std::identity()); }
  // The unit query that a search goes by. It ranks items nearly as `cosine` does.
  const int16_t* guide() const { return guide_.data(); }

 private:
  void aim();

  const Catalogue& catalogue_;
  const Codes& codes_;
  bool is_text_ = false;
  std::vector<int16_t> query_, guide_;
  float radius_ = 1;
};

}  // namespace pyrec
