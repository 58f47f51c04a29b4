// The users, by id.
#pragma once

#include <optional>

#include "base/locks.h"
#include "engine/erasures.h"
#include "model/user/presence.h"
#include "model/user/slate_log.h"
#include "model/user/user.h"
#include "retrieve/pools.h"

namespace pyrec {

// A user with what the engine keeps beside the model's part.
struct StoredUser : User {
  uint32_t space_version = 0;            // the refit that the profile is expressed in
  uint64_t catalogue_version = 0;        // the last change that this state reflects
  uint64_t random = 0;                   // advances with every random slate
  double last_active = Reading::kNever;  // the time of the latest update
  Presence presence;
  Pools pools;
  SlateLog log;

  template <class Test>
  void forget(Test gone) {
    if (std::ranges::any_of(history, gone)) log.mark_incomplete();
    log.erase_if(gone);
    User::forget(gone);
  }
  // Whether they have no click, history or block, and so would lose little by being forgotten.
  bool is_visitor() const;
  void transfer(Archive& archive, size_t extent, size_t width);
};

// Where one user is kept. Most come once, so a user who has met few items rests as the bytes that a model file would
// have, which take a tenth of the memory.
class UserRecord {
 public:
  UserRecord() = default;
  UserRecord(UserRecord&& other) noexcept
      : packed_size_(other.packed_size_), space_version_(other.space_version_), data_(other.data_.exchange(nullptr)) {}
  ~UserRecord() { clear(); }

  // These two need no lock.
  bool is_in_use() const { return data(); }
  void fetch() const { prefetch(data(), sizeof(StoredUser)); }

  // Null while the user is packed.
  StoredUser* unpacked() const { return packed_size_ ? nullptr : static_cast<StoredUser*>(data()); }
  void unpack(StoredUser& blank, size_t width) const;
  // Takes a user in, or the one that it has, in the form that now suits them.
  void keep(StoredUser& user, size_t width);
  void clear();

  // These two do not unpack the user.
  double last_active() const;
  Presence presence() const;
  size_t bytes() const;

  SpinLock lock;

 private:
  void* data() const { return data_.load(std::memory_order_relaxed); }
  void replace(void* data, size_t packed_size);

  uint16_t packed_size_ = 0;
  uint32_t space_version_ = 0;  // of a packed user
  std::atomic<void*> data_ = nullptr;
};

// Holds a user's lock, and gives the user as they were left.
class OpenUser {
 public:
  OpenUser(UserRecord& record, size_t width) : guard_(record.lock), record_(record), width_(width) {
    if (!(user_ = record.unpacked())) record.unpack(*(user_ = &unpacked_.emplace()), width);
  }
  ~OpenUser() noexcept(false) { record_.keep(*user_, width_); }

  StoredUser& operator*() const { return *user_; }
  StoredUser* operator->() const { return user_; }

 private:
  std::lock_guard<SpinLock> guard_;
  UserRecord& record_;
  size_t width_;
  StoredUser* user_;
  std::optional<StoredUser> unpacked_;
};

// It takes no locks: `insert` and `remove` must run alone.
class UserStore {
 public:
  UserRecord* find(const Id& id) const {
    const uint32_t index = ids_.find(id);
    return index == IdMap::kMissing ? nullptr : &records_[index];
  }
  UserRecord& known(const Id& id) const;
  void insert(const Id& id, StoredUser user, size_t width);
  void remove(const Id& id);

  const IdMap& ids() const { return ids_; }
  // Null for an index that is not in use.
  UserRecord* at(uint32_t index) const { return records_[index].is_in_use() ? &records_[index] : nullptr; }

  Erasures erasures;

 private:
  IdMap ids_;
  mutable Array<UserRecord> records_;
};

}  // namespace pyrec
