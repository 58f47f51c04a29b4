// How the engine's files get at a user.
#pragma once

#include <shared_mutex>

#include "engine.h"

namespace pyrec {

// Holds a user's lock and brings them up to date. The caller holds the engine's lock.
class Engine::Visit {
 public:
  Visit(const Engine& engine, User& user) : guard_(user.lock) {
    if (user.catalogue_version != engine.catalogue_.version()) engine.catch_up(user);
    if (user.space_version != engine.space_version_) engine.rebuild(user);
  }

 private:
  std::lock_guard<SpinLock> guard_;
};

// Calls action(id, user) for the users that there were at the start, letting other calls in between them.
template <class Action>
void Engine::for_each_user(Action action) {
  size_t extent = 1;
  for (uint32_t index = 0; index < extent; ++index) {
    const std::shared_lock shared(lock_);
    if (index == 0) extent = users_.size();
    if (index < extent && users_[index]) action(user_ids_[index], *users_[index]);
  }
}

}  // namespace pyrec
