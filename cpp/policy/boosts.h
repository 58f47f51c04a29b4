// An editor's boosts, which multiply the odds of the items with a tag.
//
//   bonus(i) = the sum, over its tags, of log(factor)
#pragma once

#include <map>
#include <optional>

#include "index/labels.h"

namespace pyrec {

class Boosts {
 public:
  // Some items that need a search of their own, since a search by score alone would pass them over.
  struct Tier {
    std::vector<Tags> needed;  // an item has a tag from each of these lists
    Tags barred;
  };

  // The factor must be above 0.
  void add(const std::string& tag, double factor);
  bool any() const { return !logits_.empty(); }
  float bonus(const Labels& labels, Slot slot) const;
  // The best items after boosts are mostly among the best of the whole catalogue and of these.
  std::vector<Tier> tiers(const Labels& labels) const;

 private:
  std::optional<Tier> overlap(const Labels& labels) const;

  std::map<std::string, float> logits_;
};

}  // namespace pyrec
