// Copying, saving and loading. docs/model-file.md describes the format.
#include <istream>
#include <ostream>

#include "visit.h"

namespace pyrec {
namespace {

enum Record : uint8_t { kEnd, kNumberedUser, kNamedUser };

}  // namespace

std::unique_ptr<Engine> Engine::copy() {
  const std::lock_guard changing(changing_);
  std::unique_ptr<Engine> twin(new Engine(habits_));
  twin->catalogue_ = catalogue_;
  twin->slate_size_ = slate_size_;
  twin->seed_ = seed_;
  twin->repeat_ = repeat_;
  twin->space_version_ = space_version_;
  {
    const std::shared_lock shared(lock_);
    twin->settings_ = settings_;
  }
  for_each_user([&](const Id& id, User& user) {
    const std::lock_guard guard(user.lock);
    twin->insert_user(id, user);
  });
  return twin;
}

void Engine::save(std::ostream& out, std::string notes) {
  const std::lock_guard changing(changing_);
  Habits habits(habits_);
  std::shared_lock shared(lock_);
  Settings settings = settings_;
  const size_t extent = users_.size();
  shared.unlock();

  Archive archive(out);
  archive(notes, slate_size_, seed_, repeat_, settings, habits, catalogue_);
  // Each user is copied and then written, so that no lock waits for the disk.
  for (uint32_t index = 0; index < extent; ++index) {
    shared.lock();
    std::optional<User> user;
    Id id = user_ids_[index];
    std::string name(id.text);
    if (users_[index]) {
      const std::lock_guard guard(users_[index]->lock);
      user = *users_[index];
    }
    shared.unlock();
    if (!user) continue;
    Record record = id.is_text ? kNamedUser : kNumberedUser;
    id.is_text ? archive(record, name) : archive(record, id.number);
    user->transfer(archive, catalogue_.ids().extent(), width());
  }
  Record end = kEnd;
  archive(end);
  archive.finish();
}

std::unique_ptr<Engine> Engine::load(std::istream& in, std::string& notes) {
  Archive archive(in);
  std::unique_ptr<Engine> engine(new Engine);
  archive(notes, engine->slate_size_, engine->seed_, engine->repeat_, engine->settings_, engine->habits_,
          engine->catalogue_);
  archive.require(engine->slate_size_ >= 1 && engine->slate_size_ <= kMaxSlate && engine->repeat_ <= Repeat::kLearn,
                  "its options are wrong");
  Record record;
  for (archive(record); record != kEnd; archive(record)) {
    archive.require(record <= kNamedUser, "a record has an unknown type");
    std::string name;
    int64_t number = 0;
    record == kNamedUser ? archive(name) : archive(number);
    const Id id = record == kNamedUser ? Id(name) : Id(number);
    User user;
    user.transfer(archive, engine->catalogue_.ids().extent(), engine->width());
    archive.require(!engine->find_user(id) && user.catalogue_version <= engine->catalogue_.version(),
                    "a user is wrong");
    engine->insert_user(id, std::move(user));
  }
  archive.finish();
  return engine;
}

}  // namespace pyrec
