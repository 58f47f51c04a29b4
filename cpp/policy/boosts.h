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
    Tags needed, barred;
    float most_bonus;
  };

  // The items of the most raised tag that also have another raised tag, if any is listed, and no lowered one.
  struct Overlap {
    Tags first, others, lowered;
  };

  // The factor must be above 0.
  void add(const std::string& tag, double factor);
  bool any() const { return !logits_.empty(); }
  float bonus(const Labels& labels, Slot slot) const;
  // The best items after boosts are mostly among the best of the whole catalogue and of these.
  std::vector<Tier> tiers() const;
  // Null where items seldom have two boosted tags, as with sections: a search that finds nothing is the slowest.
  std::optional<Overlap> overlap(const Labels& labels) const;

 private:
  std::map<std::string, float> logits_;
};

}  // namespace pyrec
