// How much everyone likes an item, beyond what their tastes explain. A refit fits it.
//
//   appeal(i) = a_i
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct Appeal : Term {
  static constexpr const char* kName = "appeal";

  // It lies beside the item's signs, so an estimate reads it at no cost.
  float value(const Context& context, Slot slot) const { return context.catalogue.codes().appeal(slot); }
};

}  // namespace pyrec
