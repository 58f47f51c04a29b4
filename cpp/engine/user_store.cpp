#include "engine/user_store.h"

namespace pyrec {

void StoredUser::transfer(Archive& archive, size_t extent, size_t width) {
  archive(catalogue_version, random);
  User::transfer(archive, extent, width);
  pools.transfer(archive, extent, width, profile.tastes.size());
  log.transfer(archive, extent);
  if (archive.version() >= 2) archive(last_active);
}

StoredUser& UserStore::known(const Id& id) const {
  if (StoredUser* user = find(id)) return *user;
  throw BadInput("unknown user id " + id.quoted());
}

void UserStore::insert(const Id& id, StoredUser user) {
  if (find(id)) throw BadInput("user " + id.quoted() + " already exists");
  if (ids_.size() >= kMaxUsers) throw BadInput("the limit is " + std::to_string(kMaxUsers) + " users");
  std::unique_ptr<StoredUser, Free> placed(new (allocate_block(sizeof user)) StoredUser(std::move(user)));
  if (users_.size() == ids_.size()) users_.emplace_back();
  users_[ids_.add(id)] = std::move(placed);
}

void UserStore::remove(const Id& id) {
  known(id);
  const uint32_t index = ids_.find(id);
  ids_.remove(index);
  users_[index].reset();
}

}  // namespace pyrec
