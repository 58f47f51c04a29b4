// The score of items for one user, in logits: the lasting part, and the timely terms that model/terms.h lists.
#pragma once

#include <optional>
#include <utility>

#include "model/lasting_score.h"
#include "model/ranker/timely.h"
#include "model/terms/featured.h"

namespace pyrec {

// A view, made for each call.
class Scorer {
 public:
  Scorer(const Model& model, const User& user, std::optional<double> now = {}, float optimism = 0)
      : model_(model), user_(user), lasting_(model, user, optimism), now_(now) {}

  // Gives each candidate its whole score. One that a source has scored has its lasting part already. Those that are
  // unlikely to be among the best n may be barred instead, which spares reading their vectors.
  void score(std::span<Candidate> candidates, size_t n = SIZE_MAX) const;
  // Each term's name and value.
  std::vector<std::pair<const char*, float>> explain(Slot slot) const;

  const LastingScore& lasting() const { return lasting_; }

 private:
  void add_lasting(std::span<Candidate> candidates, std::span<const uint32_t> indices) const;
  void score_chunk(std::span<Candidate> candidates, const float* timely, size_t n) const;
  const Timely& timely() const;
  float featured(Slot slot) const { return std::ranges::count(featured_, slot) ? Featured::kLead : 0; }

  const Model& model_;
  const User& user_;
  LastingScore lasting_;
  std::optional<double> now_;
  // These are worked out when first needed.
  mutable std::optional<Timely> timely_;
  mutable std::vector<Slot> featured_;
};

}  // namespace pyrec
