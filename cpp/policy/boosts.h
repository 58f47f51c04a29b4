// An editor's boosts, which multiply the odds of the items with a tag.
//
//   bonus(i) = the sum, over its tags, of log(factor)
#pragma once

#include <map>

#include "index/labels.h"

namespace pyrec {

class Boosts {
 public:
  // Some items that need a search of their own, since a search by score alone would pass them over.
  struct Tier {
    Tags needed, barred;
    float most_bonus;
  };

  // The factor must be above 0.
  void add(const std::string& tag, double factor);
  bool any() const { return !logits_.empty(); }
  float bonus(const Labels& labels, Slot slot) const;
  // The best items after boosts are among the best of the whole catalogue and of these.
  std::vector<Tier> tiers() const;

 private:
  std::map<std::string, float> logits_;
};

}  // namespace pyrec
