// What a term of the score is given, and what it may leave out. model/terms.h lists the terms.
#pragma once

#include <tuple>

#include "index/catalogue.h"
#include "model/feedback.h"
#include "model/settings.h"
#include "model/terms/exposure_effects.h"
#include "model/user.h"

namespace pyrec {

struct Context {
  const Catalogue& catalogue;
  const Settings& settings;
  const ExposureEffects& effects;
  const User& user;
};

// What a user did with an item that they have met.
struct Encounter {
  const ItemRecord& record;
  float expected;  // the clicks that its showings were expected to bring
};

// A term has a `kName` and one of these, in logits:
//   float value(const Context&, Slot) const               for every item; the search's estimates add it too
//   float value(const Context&, const Encounter&) const   for the few items that the user has met
// Its members are state that all users share. They are copied with the model, and saved by its `transfer`.
struct Term {
  void transfer(Archive&) {}
};

template <class... Each>
class TermList {
 public:
  // Calls action(name, value) for each term that takes this argument.
  template <class Argument, class Action>
  void for_each(const Context& context, const Argument& argument, Action action) const {
    const auto one = [&](const auto& term) {
      if constexpr (requires { term.value(context, argument); }) action(term.kName, term.value(context, argument));
    };
    (one(std::get<Each>(terms_)), ...);
  }

  template <class Argument>
  float sum(const Context& context, const Argument& argument) const {
    float total = -0.0f;  // unlike 0, the compiler may leave out adding this
    for_each(context, argument, [&](const char*, float value) { total += value; });
    return total;
  }

  void transfer(Archive& archive) { archive(std::get<Each>(terms_)...); }

 private:
  std::tuple<Each...> terms_;
};

}  // namespace pyrec
