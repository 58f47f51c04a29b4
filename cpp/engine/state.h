// What the engine's parts work on, and how they get at a user.
#pragma once

#include <mutex>
#include <shared_mutex>

#include "engine/user_store.h"
#include "retrieve/source.h"

namespace pyrec {

struct State {
  mutable FairSharedLock lock;  // shared by every call; exclusive while the tables below change shape
  std::mutex changing;          // held from start to end of a change, a copy or a save
  // Shared by long work that reads the model and no stored user. Holding `lock` for that would keep a new user waiting,
  // and every slate behind them. It is taken after `changing` and before `lock`.
  mutable FairSharedLock steady;
  Model model;
  UserStore users;
  uint64_t slate_size = 0, seed = 0;
  std::atomic<uint64_t> n_draws = 0;  // of slates
  uint32_t space_version = 0;         // counts the changes of the items' space
  // Takes a query from the space before to the present one.
  std::function<void(std::span<float>)> carry;

  size_t width() const { return model.catalogue.projection().width(); }
  StoredUser blank_user(const Id& id) const;
  // Applies the catalogue's changes and the refits since the user was last seen.
  void bring_up_to_date(StoredUser& user) const;
  // Adds a blank user, unless the id was removed for good. Returns whether there is one now.
  // It takes the lock itself.
  bool ensure_user(const Id& id);
  // The latest time that has been learned from, unless the model counts events.
  std::optional<double> clock() const;
  // Calls action(user) with the user locked, or with a blank one. It takes the lock itself.
  template <class Action>
  auto with_user(const std::optional<Id>& id, Action action) const;

  // Gives a user a full pool ahead of their next slate, unless the crowd's items may well be all that it needs.
  void prepare_search(StoredUser& user) const;

  // Calls action(id, record) for the users that there were at the start, letting other calls in between them.
  template <class Action>
  void for_each_user(Action action) const {
    size_t extent = 1;
    for (uint32_t index = 0; index < extent; ++index) {
      const std::shared_lock shared(lock);
      if (index == 0) extent = users.ids().extent();
      if (index < extent && users.at(index)) action(users.ids()[index], *users.at(index));
    }
  }
};

// Held while the catalogue or the settings change.
class ModelLock {
 public:
  explicit ModelLock(State& state) : steady_(state.steady), exclusive_(state.lock) {}

 private:
  std::lock_guard<FairSharedLock> steady_, exclusive_;
};

// Holds a user's lock, and brings them up to date with the catalogue and the refits. The caller holds the state's lock.
class UserLock : public OpenUser {
 public:
  UserLock(const State& state, UserRecord& record) : OpenUser(record, state.width()) { state.bring_up_to_date(**this); }
};

template <class Action>
auto State::with_user(const std::optional<Id>& id, Action action) const {
  const std::shared_lock shared(lock);
  if (UserRecord* record = id ? users.find(*id) : nullptr) return action(*UserLock(*this, *record));
  StoredUser stranger = blank_user(id.value_or(Id()));
  return action(stranger);
}

}  // namespace pyrec
