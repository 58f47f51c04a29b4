#include "engine/user_store.h"

namespace pyrec {
namespace {

// Past these, packing would take a good part of a step. A user who has a search under way is never packed.
constexpr size_t kMostPackedRecords = 32, kMostPackedWords = 96;

bool is_slight(const StoredUser& user) {
  return !user.pools.any() && user.log.size() <= kMostPackedWords &&
         user.profile.memory.size() + user.blocklist.size() <= kMostPackedRecords;
}

}  // namespace

bool StoredUser::is_visitor() const {
  const auto is_clicked = [](const ItemRecord& record) { return record.slot != kNoSlot && record.ever_clicked; };
  return reading.n_clicks == 0 && profile.tastes.empty() && history.empty() && old_clicks.empty() &&
         blocklist.size() == 0 && std::ranges::none_of(profile.memory.cells(), is_clicked);
}

void StoredUser::transfer(Archive& archive, size_t extent, size_t width) {
  if (archive.version() >= 3) {
    archive.shorten_lengths();
    archive(last_active, presence);  // first, where a packed user's can be read
  }
  archive(catalogue_version, random);
  User::transfer(archive, extent, width);
  pools.transfer(archive, extent, width, profile.tastes.size());
  log.transfer(archive, extent);
  if (archive.version() == 2) archive(last_active);
}

void UserRecord::unpack(StoredUser& blank, size_t width) const {
  Archive archive(std::span<const char>(static_cast<const char*>(data()), packed_size_));
  blank.transfer(archive, kMaxItems, width);
  blank.space_version = space_version_;
}

void UserRecord::keep(StoredUser& user, size_t width) {
  if (is_slight(user)) {
    thread_local std::vector<char> packed;
    packed.clear();
    Archive archive(packed);
    user.transfer(archive, kMaxItems, width);
    if (const size_t size = packed.size(); size <= UINT16_MAX) {
      space_version_ = user.space_version;
      if (size != packed_size_) replace(allocate_block(size), size);
      return void(std::memcpy(data(), packed.data(), size));
    }
  }
  if (&user != data()) replace(new (allocate_block(sizeof user)) StoredUser(std::move(user)), 0);
}

void UserRecord::replace(void* data, size_t packed_size) {
  void* old = data_.exchange(data, std::memory_order_relaxed);
  const size_t old_size = std::exchange(packed_size_, static_cast<uint16_t>(packed_size));
  if (old && !old_size) static_cast<StoredUser*>(old)->~StoredUser();
  if (old) free_block(old, old_size ? old_size : sizeof(StoredUser));
}

void UserRecord::clear() { replace(nullptr, 0); }

double UserRecord::last_active() const {
  double time;
  std::memcpy(&time, packed_size_ ? data() : &unpacked()->last_active, sizeof time);
  return time;
}

Presence UserRecord::presence() const {
  if (!packed_size_) return unpacked()->presence;
  Presence presence;
  Archive archive(std::span<const char>(static_cast<const char*>(data()), packed_size_).subspan(sizeof(double)));
  archive(presence);
  return presence;
}

size_t UserRecord::bytes() const {
  const StoredUser* user = unpacked();
  return sizeof *this + (user ? block_size(sizeof *user) + user->bytes() + user->pools.bytes() + user->log.bytes()
                              : block_size(packed_size_));
}

UserRecord& UserStore::known(const Id& id) const {
  if (UserRecord* record = find(id)) return *record;
  throw BadInput("unknown user id " + id.quoted());
}

void UserStore::insert(const Id& id, StoredUser user, size_t width) {
  if (find(id)) throw BadInput("user " + id.quoted() + " already exists");
  if (ids_.size() >= kMaxUsers) throw BadInput("the limit is " + std::to_string(kMaxUsers) + " users");
  UserRecord record;
  record.keep(user, width);
  if (records_.size() == ids_.size()) records_.emplace_back();
  std::construct_at(&records_[ids_.add(id)], std::move(record));
}

void UserStore::remove(const Id& id) {
  known(id).clear();
  ids_.remove(ids_.find(id));
}

}  // namespace pyrec
