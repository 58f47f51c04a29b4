// A user's best items under one set of constraints: which source is asked, and how far it is trusted.
#pragma once

#include "engine/state.h"
#include "policy/constraints.h"

namespace pyrec {

// A view, made for each slate.
class Sources {
 public:
  // With `runners_up`, no noise is added, and the items that came closest to a place are appended to it.
  Sources(const State& state, StoredUser& user, const Scorer& scorer, const Constraints& constraints,
          std::span<Slot> slate, std::vector<Slot>* runners_up = nullptr)
      : state_(state),
        catalogue_(state.model.catalogue),
        settings_(state.model.settings),
        scorer_(scorer),
        user_(user),
        constraints_(constraints),
        slate_(slate),
        runners_up_(runners_up) {}

  // Fills as much of the slate as it can, best first, and returns how much. It takes less care below `rivals`, a score
  // that the caller can fill the slate with.
  size_t fill(float rivals = kBarred);
  // The same from every item.
  size_t scan(const Noise& noise) const;
  // After `fill`: adds good items of each taste, for a varied slate to choose from.
  void add_alternatives(std::vector<Slot>& slots) const;

 private:
  Noise new_noise() const { return runners_up_ ? Noise() : Noise(settings_, user_.random); }
  void note_runners_up(std::span<const Slot> slots, const float* scores) const;
  void note_runners_up(std::span<const Candidate> options) const;
  bool for_tastes(float rivals);
  bool for_newcomer();
  size_t crowd_depth(size_t usual) const;
  void add_lifted(std::vector<Slot>& slots) const;
  bool pick(std::span<const Candidate> options, const Noise& noise, float least) const;
  bool from_graph(float rivals);
  size_t from_own_pool(float rivals);
  Pool& ready_pool(const ItemFilter* filter);
  size_t from_pool(PoolKeeper keeper, const ItemFilter* filter, size_t depth, bool thorough, float rivals);

  const State& state_;
  const Catalogue& catalogue_;
  const Settings& settings_;
  const Scorer& scorer_;
  StoredUser& user_;
  const Constraints& constraints_;
  std::span<Slot> slate_;
  std::vector<Slot>* runners_up_;
  const Pool* pool_ = nullptr;  // the user's, if one was asked
};

}  // namespace pyrec
