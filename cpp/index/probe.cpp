#include "index/probe.h"

namespace pyrec {

Probe::Probe(const Catalogue& catalogue, std::span<const float> vector)
    : catalogue_(catalogue), codes_(catalogue.codes()), is_text_(true) {
  query_.resize(codes_.width());
  write_query(catalogue.placed(vector.data()), query_.data());
  aim();
}

Probe::Probe(const Catalogue& catalogue, Slot item)
    : catalogue_(catalogue), codes_(catalogue.codes()), query_(codes_.width()) {
  codes_.as_query(item, query_.data());
  aim();
}

// The codes are centred, and the callers' own cosine favours items toward the centre, so the guide leans that way.
void Probe::aim() {
  constexpr float kLean = 0.4f;  // about 1 less the cosine of a near item
  guide_ = query_;
  if (!catalogue_.space().metric.empty()) return;
  const Projection& projection = catalogue_.projection();
  const int16_t* centre = projection.centre_query();
  int32_t product = 0;
  for (size_t i = 0; i < query_.size(); ++i) product += query_[i] * centre[i];
  const float to_centre = static_cast<float>(product) / (kUnit * kUnit), across = projection.radius(0);
  radius_ = projection.radius(to_centre);
  const float lean = kLean * std::sqrt(std::max(1 - across * across, 0.0f)) * radius_;
  const float length = std::sqrt(1 + lean * lean + 2 * lean * to_centre) * (1 + 1 / kUnit);
  for (size_t i = 0; i < query_.size(); ++i) guide_[i] = static_cast<int16_t>((query_[i] + lean * centre[i]) / length);
}

float Probe::cosine(Slot slot) const {
  const float centred = centred_cosine(slot);
  if (!catalogue_.space().metric.empty() || !catalogue_.projection().dimension())
    return is_text_ ? centred / catalogue_.space().text_length(slot) : centred;
  const Projection& projection = catalogue_.projection();
  const float radius = projection.radius(codes_.cosine(projection.centre_query(), slot));
  return std::clamp(1 - (radius * radius + radius_ * radius_) / 2 + radius * radius_ * centred, -1.0f, 1.0f);
}

}  // namespace pyrec
