// Joining two records of one person, as when a visitor logs in.
#include <utility>

#include "model/user/learner.h"

namespace pyrec {
namespace {

void add_record(ItemRecord& record, const ItemRecord& other, uint32_t step) {
  if (!record.clicked_this_session && (other.exposure > 0 || other.clicked_this_session)) record.step = step;
  record.exposure = std::min(record.exposure + other.exposure, 1e6f);
  record.clicks = std::min<uint32_t>(record.clicks + other.clicks, ItemRecord::kMaxClicks);
  record.showings = std::min<uint32_t>(record.showings + other.showings, ItemRecord::kMaxShowings);
  record.in_history |= other.in_history;
  record.ever_clicked |= other.ever_clicked;
  record.clicked_this_session |= other.clicked_this_session;
}

}  // namespace

void Learner::absorb(const User& other) {
  user_.blocklist.block(other.blocklist.items, other.blocklist.tags);
  const size_t width = model_.catalogue.codes().width();
  for (size_t i = 0; i < other.blocklist.disliked.size(); ++i)
    user_.blocklist.note_dislike(other.blocklist.disliked[i], {&other.blocklist.dislikes[i * width], width});
  for (const Edition& edition : other.blocklist.editions) user_.blocklist.note_read(edition);
  std::ranges::copy(other.blocklist.removed_clicks, std::back_inserter(user_.blocklist.removed_clicks));
  std::ranges::copy(other.blocklist.removed_blocks, std::back_inserter(user_.blocklist.removed_blocks));
  const Profile& theirs = other.profile;
  if (profile_.level_variance == 0) {
    profile_.level = theirs.level;
    profile_.level_variance = theirs.level_variance;
  }
  tastes_.absorb(theirs);
  if (!profile_.lasting.tastes.empty())
    TasteLearner(model_.catalogue.space(), settings_, profile_.lasting).absorb(theirs);
  // Their steps follow this user's.
  const uint32_t earlier_steps = std::exchange(profile_.step, profile_.step + theirs.step);
  for (const Slot slot : other.old_clicks) remember(slot).ever_clicked = true;
  for (const ItemRecord& record : theirs.memory.cells())
    if (record.slot != kNoSlot)
      add_record(remember(record.slot), record, (earlier_steps + record.step) & ItemRecord::kStepMask);
  Array<Slot>& history = user_.history;
  history.insert(history.end(), other.history.begin(), other.history.end());
  history.erase(history.begin(), history.end() - static_cast<ptrdiff_t>(std::min(history.size(), kMaxHistory)));
  user_.n_uncounted = static_cast<uint16_t>(std::min<size_t>(user_.n_uncounted + other.n_uncounted, history.size()));
  user_.reading.absorb(other.reading);
}

}  // namespace pyrec
