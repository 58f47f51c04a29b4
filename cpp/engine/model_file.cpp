#include "engine/model_file.h"

#include "model/earlier_formats.h"
#include "model/lasting_score.h"
#include "model/learning.h"
#include "model/user/learner.h"

#include <optional>

namespace pyrec {
namespace {

enum Record : uint8_t { kEnd, kNumberedUser, kNamedUser };

Parameters parameters_of(const Model& model) {
  const std::shared_lock shared(model.lock);
  Parameters parameters = model;
  parameters.crowd.close_outbox();
  return parameters;
}

void transfer_parameters(Archive& archive, Parameters& parameters, Catalogue& catalogue) {
  archive(catalogue);
  parameters.crowd.transfer(archive, catalogue);
  archive(parameters.ranker);
}

template <class Action>
void for_each_as_stored(State& state, Action action) {
  state.for_each_user([&](const Id&, UserRecord& record) { action(*OpenUser(record, state.width())); });
}

// Calls action(record, logits), with how much more the click model expects of the item than it did in format 2, which
// left out freshness and the taste's weight.
template <class Action>
void for_each_record(State& state, Action action) {
  for_each_as_stored(state, [&](User& user) {
    const Moment moment(state.model, user);
    const LastingScore lasting(moment);
    for (ItemRecord& record : user.profile.memory.cells())
      if (record.slot != kNoSlot && record.exposure > 0 && lasting.codes().live(record.slot))
        action(record, lasting.prior.freshness(record.slot) +
                           lasting.match(record.slot).utility * (1 - 1 / lasting.taste_weight()));
  });
}

// Formats 1 and 2 have each user's whole level, and none that they share. Their records have yet to fade.
void share_level(State& state) {
  double sum = 0, n = 0, added = 0, n_records = 0;
  for_each_as_stored(state, [&](User& user) {
    if (user.profile.level_variance > 0) sum += user.profile.level, ++n;
    for (ItemRecord& record : user.profile.memory.cells())
      record.exposure = std::min(record.exposure / record.weight(user.profile.step), 1e6f);
  });
  if (n == 0) return;
  for_each_record(state, [&](const ItemRecord&, float logits) { added += logits, ++n_records; });
  const auto usual = static_cast<float>(std::clamp(added / std::max(n_records, 1.0), -10.0, 10.0));
  for_each_record(state, [&](ItemRecord& record, float logits) {
    if (logits != usual) record.exposure = std::min(record.exposure * odds(usual - logits), 1e6f);
  });
  const auto level = static_cast<float>(std::clamp(sum / n, -25.0, 10.0));
  EarlierCrowd::set_level(state.model.crowd, level - usual);
  for_each_as_stored(state, [&](User& user) {
    for (Preferences* preferences : {static_cast<Preferences*>(&user.profile), &user.profile.lasting})
      if (preferences->level_variance > 0) preferences->level -= level;
  });
}

// Format 1 has no record of a user's reading, but their history and log tell it.
void recall_reading(const Labels& labels, StoredUser& user) {
  const auto note = [&](Slot slot) { user.reading.note_history(slot, labels.keys(slot)); };
  std::ranges::for_each(user.history, note);
  user.log.read([] {},
                [&](const Feedback& feedback) {
                  for (const uint32_t position : feedback.clicks) note(feedback.slate[position]);
                });
}

// Format 2 has only the numbers of the stories that a user has read. An item that is gone is dated at their last event.
void recall_editions(const State& state, StoredUser& user) {
  const Array<Edition> stories = std::exchange(user.blocklist.editions, {});
  state.bring_up_to_date(user);
  Learner(Moment(state.model, user), user).recall_editions();
  for (const Edition& read : stories)
    if (!std::ranges::binary_search(user.blocklist.editions, read.story, {}, &Edition::story))
      user.blocklist.note_read({read.story, 0, user.last_active == Reading::kNever ? NAN : user.last_active});
}

// Formats 1 and 2 have no times of a user's clicks, but for that of the last.
void recall_presence(const Clock& clock, StoredUser& user) {
  const auto is_clicked = [](const ItemRecord& record) { return record.slot != kNoSlot && record.ever_clicked; };
  user.presence.add_history(clock.time(), std::ranges::count_if(user.profile.memory.cells(), is_clicked));
  if (user.reading.last_time != Reading::kNever) user.presence.add(user.reading.last_time, clock.time(), 1);
}

}  // namespace

void copy_state(State& state, State& blank) {
  const std::lock_guard changing(state.changing);
  blank.slate_size = state.slate_size;
  blank.seed = state.seed;
  blank.n_draws = state.n_draws.load();
  blank.space_version = state.space_version;
  blank.model.catalogue = state.model.catalogue;
  blank.users.erasures = state.users.erasures;
  {
    const std::shared_lock shared(state.lock);
    static_cast<Parameters&>(blank.model) = parameters_of(state.model);
  }
  state.for_each_user([&](const Id& id, UserRecord& record) {
    blank.users.insert(id, *OpenUser(record, state.width()), state.width());
  });
}

// Whatever calls can change is copied and then written, so that no lock waits for the disk.
void write_model_file(State& state, std::ostream& out, std::string notes) {
  const std::lock_guard changing(state.changing);
  Catalogue& catalogue = state.model.catalogue;
  std::shared_lock shared(state.lock);
  Parameters parameters = parameters_of(state.model);
  const size_t extent = state.users.ids().extent();
  shared.unlock();

  Archive archive(out);
  archive(notes, state.slate_size, state.seed, parameters.repeat, parameters.settings);
  transfer_parameters(archive, parameters, catalogue);
  uint64_t n_draws = state.n_draws;
  archive(state.users.erasures, n_draws);
  archive.shorten_lengths();
  for (uint32_t index = 0; index < extent; ++index) {
    shared.lock();
    std::optional<StoredUser> user;
    Id id = state.users.ids()[index];
    std::string name(id.text);
    if (UserRecord* stored = state.users.at(index)) user = *OpenUser(*stored, state.width());
    shared.unlock();
    if (!user) continue;
    Record record = id.is_text ? kNamedUser : kNumberedUser;
    id.is_text ? archive(record, name) : archive(record, id.number);
    user->transfer(archive, catalogue.ids().extent(), catalogue.codes().width());
  }
  Record end = kEnd;
  archive(end);
  archive.finish();
}

void read_model_file(std::istream& in, State& blank, std::string& notes) {
  Archive archive(in);
  Catalogue& catalogue = blank.model.catalogue;
  archive(notes, blank.slate_size, blank.seed, blank.model.repeat, blank.model.settings);
  archive.version() >= 3 ? transfer_parameters(archive, blank.model, catalogue)
                         : EarlierCrowd::read(archive, blank.model);
  uint64_t n_draws = 0;
  if (archive.version() >= 2) archive(blank.users.erasures, n_draws);
  blank.n_draws = n_draws;
  archive.require(blank.slate_size >= 1 && blank.slate_size <= kMaxSlate && blank.model.repeat <= Repeat::kLearn,
                  "its options are wrong");
  if (archive.version() >= 3) archive.shorten_lengths();
  Record record;
  for (archive(record); record != kEnd; archive(record)) {
    archive.require(record <= kNamedUser, "a record has an unknown type");
    std::string name;
    int64_t number = 0;
    record == kNamedUser ? archive(name) : archive(number);
    const Id id = record == kNamedUser ? Id(name) : Id(number);
    StoredUser user;
    user.transfer(archive, catalogue.ids().extent(), catalogue.codes().width());
    archive.require(!blank.users.find(id) && user.catalogue_version <= catalogue.version(), "a user is wrong");
    if (archive.version() == 1) recall_reading(catalogue.labels(), user);
    if (archive.version() == 2 && !user.blocklist.editions.empty()) recall_editions(blank, user);
    if (archive.version() < 3) recall_presence(blank.model.crowd.clock(), user);
    blank.users.insert(id, std::move(user), blank.width());
  }
  archive.finish();
  if (archive.version() >= 3) return;
  share_level(blank);
  refresh_lists(blank.model);
}

}  // namespace pyrec
