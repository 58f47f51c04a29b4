// Reading what formats 1 and 2 hold of the crowd, into the present model.
#pragma once

#include "model/model.h"

namespace pyrec {

class EarlierCrowd {
 public:
  // Reads the sections from the exposure effects up to the erasures, with the catalogue between them.
  static void read(Archive& archive, Model& model);
  // Those formats have no shared level. It is the mean of the users' own.
  static void set_level(Crowd& crowd, float level);

 private:
  static void read_crowd(Archive& archive, Model& model, Estimates& estimates);
  static void read_terms(Archive& archive, Model& model);
};

}  // namespace pyrec
