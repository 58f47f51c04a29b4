// The users, by id.
#pragma once

#include <memory>

#include "base/locks.h"
#include "engine/erasures.h"
#include "model/user/slate_log.h"
#include "model/user/user.h"
#include "retrieve/pools.h"

namespace pyrec {

// A user with what the engine keeps beside the model's part.
struct StoredUser : User {
  SpinLock lock;
  uint32_t space_version = 0;            // the refit that the profile is expressed in
  uint64_t catalogue_version = 0;        // the last change that this state reflects
  uint64_t random = 0;                   // advances with every random slate
  double last_active = Reading::kNever;  // the time of the latest update
  Pools pools;
  SlateLog log;

  template <class Test>
  void forget(Test gone) {
    if (std::ranges::any_of(history, gone)) log.mark_incomplete();
    log.erase_if(gone);
    User::forget(gone);
  }
  size_t bytes() const { return block_size(sizeof *this) + User::bytes() + pools.bytes() + log.bytes(); }
  void transfer(Archive& archive, size_t extent, size_t width);
};

// It takes no locks: `insert` and `remove` must run alone.
class UserStore {
 public:
  StoredUser* find(const Id& id) const {
    const uint32_t index = ids_.find(id);
    return index == IdMap::kMissing ? nullptr : at(index);
  }
  StoredUser& known(const Id& id) const;
  void insert(const Id& id, StoredUser user);
  void remove(const Id& id);

  const IdMap& ids() const { return ids_; }
  // Null for an index that is not in use.
  StoredUser* at(uint32_t index) const { return users_[index].get(); }

  Erasures erasures;

 private:
  struct Free {
    void operator()(StoredUser* user) const {
      user->~StoredUser();
      free_block(user, sizeof *user);
    }
  };

  IdMap ids_;
  Array<std::unique_ptr<StoredUser, Free>> users_;
};

}  // namespace pyrec
