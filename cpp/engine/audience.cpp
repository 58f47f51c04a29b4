#include "engine/audience.h"

#include "base/parallel.h"
#include "model/terms/tag.h"

namespace pyrec {
namespace {

// Opening a user takes far longer than reading their presence, so only the most present are opened.
constexpr size_t kLeastOpened = 100'000, kOpenedForEach = 4;
constexpr size_t kAtOnce = 256;  // users, for which a new one waits
constexpr float kTasteWeight = 0.25f, kLikingWeight = 0.5f;

struct Member {
  float score;
  uint32_t index;
};

bool is_ahead(const Member& one, const Member& other) {
  return one.score != other.score ? one.score > other.score : one.index < other.index;
}

// The caller holds the state's lock.
float affinity(const Model& model, const User& user, Slot slot) {
  const Moment moment(model, user);
  const LastingScore lasting(moment);
  if (user.has_clicked(slot) || lasting.is_barred(slot) || user.blocklist.blocks_tag_of(model.catalogue.labels(), slot))
    return kBarred;
  // A cosine counts in spreads, since the score's own scale differs from user to user.
  const float cosine = lasting.n_queries() ? lasting.codes().cosine(lasting.query(lasting.match(slot).query), slot) : 0;
  float liking = 0;
  if (!user.reading.tags.empty()) {
    const std::shared_lock shared(model.lock);
    TagTerm::write_likings(moment, {&slot, 1}, &liking);
  }
  const float taste = cosine + (user.blocklist.dislikes.empty() ? 0 : lasting.dislike(slot) / lasting.likeness());
  return kTasteWeight * taste / model.catalogue.space().spread + kLikingWeight * liking;
}

std::vector<Member> by_presence(const State& state, double time) {
  std::vector<Member> members;
  for (size_t first = 0, extent = 1; first < extent; first += kAtOnce) {
    const std::shared_lock shared(state.lock);
    extent = state.users.ids().extent();
    for (auto index = static_cast<uint32_t>(first); index < std::min(first + kAtOnce, extent); ++index) {
      if (UserRecord* record = state.users.at(index)) {
        const std::lock_guard guard(record->lock);
        members.push_back({record->presence().rate(time), index});
      }
    }
  }
  return members;
}

void score_in_full(const State& state, const Id& item, double time, std::span<Member> members) {
  constexpr float kLeastRate = 1e-3f;  // so that tastes order those who have never come
  parallel_for(
      (members.size() + kAtOnce - 1) / kAtOnce, std::min(default_threads(), members.size() / 4096), [&](size_t task) {
        const std::shared_lock shared(state.lock);
        const Slot slot = state.model.catalogue.slot_of(item);
        for (Member& member : chunk_of(members, task * kAtOnce, kAtOnce)) {
          member.score = kBarred;
          if (UserRecord* record = state.users.at(member.index)) {
            const UserLock user(state, *record);
            member.score = std::log(kLeastRate + user->presence.rate(time)) + affinity(state.model, *user, slot);
          }
        }
      });
}

}  // namespace

ScoredIds likeliest_users(const State& state, const Id& item, size_t k, std::optional<double> now) {
  const double time = [&] {
    const std::shared_lock shared(state.lock);
    state.model.catalogue.slot_of(item);
    const std::shared_lock of_model(state.model.lock);
    return state.model.crowd.clock().time_of(now);
  }();
  std::vector<Member> members = by_presence(state, time), found;
  k = std::min(k, members.size());
  for (std::span<Member> rest = members; found.size() < k && !rest.empty();) {
    const std::span<Member> some = rest.first(std::min(rest.size(), kLeastOpened + kOpenedForEach * k));
    std::ranges::nth_element(rest, some.end(), is_ahead);
    std::ranges::sort(some, {}, &Member::index);  // as they lie in memory
    score_in_full(state, item, time, some);
    std::ranges::copy_if(some, std::back_inserter(found), [](const Member& one) { return one.score != kBarred; });
    rest = rest.subspan(some.size());
  }
  std::ranges::sort(found, is_ahead);
  ScoredIds answer;
  for (size_t i = 0; i < std::min(k, found.size()); ++i) {
    const std::shared_lock shared(state.lock);
    if (!state.users.at(found[i].index)) continue;  // they have just been removed
    answer.ids.push_back(state.users.ids()[found[i].index]);
    answer.scores.push_back(found[i].score);
  }
  return answer;
}

}  // namespace pyrec
