// What a term of the score is given, and what it may leave out. model/terms.h lists the terms.
#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "index/catalogue.h"
#include "model/crowd/activity.h"
#include "model/crowd/exposure_effects.h"
#include "model/feedback.h"
#include "model/settings.h"
#include "model/user/user.h"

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

// When, and for whom, a timely term is asked.
struct Moment {
  const Catalogue& catalogue;
  const Settings& settings;
  const Activity& activity;
  const Reading& reading;
  Instant now;       // by the model's clock
  double item_time;  // the same moment among the items' own times
  bool is_paying;    // the timely terms are in the score
  bool has_slates;   // else there have been only clicks from outside, and no showings
};

// A column of zeros for each feature, with a row for each item. The stride suits the kernels.
struct Columns {
  float* operator[](size_t feature) const { return values + feature * stride; }

  float* values;
  size_t stride;
};

// A term has a `kName`, and is of one of three kinds. The first two give logits, and last from slate to slate:
//   float value(const Context&, Slot) const               for every item; the search's estimates add it too
//   float value(const Context&, const Encounter&) const   for the few items that the user has met
// A timely term has `kFeatures`, whose weights are learned, and is worked out anew for each slate:
//   void write(const Moment&, std::span<const Slot>, Columns) const
// Its members are state that all users share. They are copied with the model, and saved by its `transfer`.
struct Term {
  static constexpr size_t kFeatures = 0;

  // The reading is the user's before the click.
  void learn_click(const Moment&, Slot, float /* weight */) {}
  void add_item(const Moment&, Slot) {}
  void remove_item(Slot) {}
  // The clock moved on after a quiet spell.
  void end_quiet_spell(double /* from */, double /* to */) {}
  // Items that the term favours for this user, and that no other source would find.
  void offer(const Moment&, std::vector<Slot>&) const {}
  void transfer(Archive&, size_t /* extent */) {}
};

template <class... Each>
class TermList {
 public:
  static constexpr size_t kFeatures = (Each::kFeatures + ...);

  template <class Action>
  void each(Action action) {
    (action(std::get<Each>(terms_)), ...);
  }
  template <class Action>
  void each(Action action) const {
    (action(std::get<Each>(terms_)), ...);
  }

  // Calls action(name, value) for each term that takes this argument.
  template <class Argument, class Action>
  void each_value(const Context& context, const Argument& argument, Action action) const {
    each([&](const auto& term) {
      if constexpr (requires { term.value(context, argument); }) action(term.kName, term.value(context, argument));
    });
  }

  // Calls action(term, index of its first feature) for each timely term.
  template <class Action>
  void each_timely(Action action) const {
    size_t first = 0;
    each([&]<class One>(const One& term) {
      if constexpr (One::kFeatures > 0) action(term, std::exchange(first, first + One::kFeatures));
    });
  }

  template <class Argument>
  float sum(const Context& context, const Argument& argument) const {
    float total = -0.0f;  // unlike 0, the compiler may leave out adding this
    each_value(context, argument, [&](const char*, float value) { total += value; });
    return total;
  }

  // By name, so that a file from before a term was added still opens.
  void transfer(Archive& archive, size_t extent) {
    std::vector<std::string> names{Each::kName...};
    archive(names);
    for (const std::string& name : names) {
      archive.require(((name == Each::kName) || ...), "it has an unknown term");
      each([&](auto& term) {
        if (name == term.kName) term.transfer(archive, extent);
      });
    }
  }

 private:
  std::tuple<Each...> terms_;
};

}  // namespace pyrec
