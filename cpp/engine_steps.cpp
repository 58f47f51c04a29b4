// Slates and updates, singly and in batches.
#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "parallel.h"
#include "scratch.h"
#include "slates.h"
#include "visit.h"

namespace pyrec {
namespace {

constexpr size_t kRowsPerThread = 32, kRowsPerTask = 16, kRowsPerCheck = 128, kMaxBatchItems = 200'000'000;

// Sorts a batch's rows into tasks. One user's rows share a task and keep their order.
class Tasks {
 public:
  template <class UserOf>
  Tasks(size_t begin, size_t end, UserOf user_of) : rows_(end - begin), starts_((end - begin) / kRowsPerTask + 3) {
    const auto task_of = [&](size_t row) { return below(user_of(row).hash() >> 32, size()); };
    for (size_t row = begin; row < end; ++row) ++starts_[task_of(row) + 2];
    for (size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    for (size_t row = begin; row < end; ++row) rows_[starts_[task_of(row) + 1]++] = row;
  }

  size_t size() const { return starts_.size() - 2; }
  std::span<const size_t> rows(size_t task) const {
    return std::span(rows_).subspan(starts_[task], starts_[task + 1] - starts_[task]);
  }

 private:
  std::vector<size_t> rows_, starts_;
};

// An update that comes straight after its slate finds everything in cache.
thread_local const User* last_fetched = nullptr;

void fetch(User& user) {
  last_fetched = &user;
  user.pool.fetch();
  prefetch(user.beliefs.queries.data(), user.beliefs.queries.size() * sizeof(int16_t));
  prefetch(user.beliefs.tastes.data());
  user.beliefs.memory.fetch_if_small();
}

}  // namespace

// A response with its ids turned into slots. Expired items are dropped, and so is a slate in which one was clicked.
// Strictly, any other unknown item is an error.
struct Engine::Resolved {
  Resolved(const Engine& engine, const Response& response, bool strict) : slots(response.slate.size()) {
    const IdMap& ids = engine.catalogue_.ids();
    const bool any_click = response.clicked != kNoItem;
    size_t n = 0;
    for (const Id& item : response.slate) {
      const uint32_t slot = ids.find(item);
      if (slot == IdMap::kMissing && (item == kNoItem || !strict || engine.catalogue_.has_expired(item))) continue;
      if (item == response.clicked) feedback.clicked = n;
      slots[n++] = slot == IdMap::kMissing ? engine.catalogue_.slot_of(item) : slot;
    }
    if (any_click && feedback.clicked == Feedback::kNoClick) {
      if (std::ranges::find(response.slate, response.clicked) == response.slate.end())
        throw BadInput("the clicked item " + response.clicked.quoted() + " is not in the slate");
      n = 0;
    }
    feedback.slate = slots.first(n);
    feedback.bare = any_click && n == 1 && engine.slate_size_ > 1;
    if (!strict) return;
    Scratch<Slot> sorted(n);
    std::ranges::copy(feedback.slate, sorted.begin());
    if (n > 8) std::ranges::sort(sorted);
    for (size_t i = 1; i < n; ++i)
      for (size_t j = n > 8 ? i - 1 : 0; j < i; ++j)
        if (sorted[i] == sorted[j]) throw BadInput("duplicate item id " + ids[sorted[i]].quoted() + " in the slate");
  }

  Scratch<Slot> slots;
  Feedback feedback;
};

IdList Engine::recommend_locked(const Id& id, const Request& request) {
  const size_t k = request.k.value_or(slate_size_);
  if (k > kMaxSlate) throw BadInput("k must be at most " + std::to_string(kMaxSlate) + ", not " + std::to_string(k));
  const IdMap& ids = catalogue_.ids();
  std::vector<Slot> excluded;
  for (const Id& item : request.excluded)
    if (const uint32_t slot = ids.find(item); slot != IdMap::kMissing) excluded.push_back(slot);
  std::ranges::sort(excluded);

  Scratch<Slot> slots(std::min(k, ids.size()));
  const Wishes wishes{slots.size(), excluded, request.filter, request.exact};
  size_t n;
  if (User* user = find_user(id)) {
    prefetch(user, sizeof *user);
    const Visit visit(*this, *user);
    fetch(*user);
    n = choose_slate(catalogue_, model(), *user, wishes, slots.data());
  } else {
    User stranger = blank_user(id);
    n = choose_slate(catalogue_, model(), stranger, wishes, slots.data());
  }
  IdList slate;
  slate.reserve(n);
  for (const Slot slot : slots.first(n)) slate.push_back(ids[slot]);
  return slate;
}

IdList Engine::recommend(const Id& user, const Request& request) {
  const std::shared_lock shared(lock_);
  return recommend_locked(user, request);
}

// Holds the lock for a few rows at a time, and fetches their users together.
template <class UserOf, class Action>
void Engine::for_each_row(std::span<const size_t> rows, UserOf user_of, Action action) {
  for (size_t at = 0; at < rows.size(); at += kRowsPerThread) {
    const auto some = rows.subspan(at, std::min(kRowsPerThread, rows.size() - at));
    const std::shared_lock shared(lock_);
    for (const size_t row : some)
      if (const User* user = find_user(user_of(row))) prefetch(user, sizeof *user);
    std::ranges::for_each(some, action);
  }
}

std::vector<IdList> Engine::recommend_many(std::span<const Id> users, const Request& request, size_t threads) {
  if (std::min(request.k.value_or(slate_size_), kMaxSlate) * users.size() > kMaxBatchItems)
    throw BadInput("a batch may ask for at most " + std::to_string(kMaxBatchItems) + " items in all");
  std::vector<IdList> slates(users.size());
  const auto user_of = [&](size_t row) { return users[row]; };
  const Tasks tasks(0, users.size(), user_of);
  parallel_for(tasks.size(), std::min(threads, users.size() / kRowsPerThread), [&](size_t task) {
    for_each_row(tasks.rows(task), user_of, [&](size_t row) { slates[row] = recommend_locked(users[row], request); });
  });
  return slates;
}

void Engine::learn(User& user, const Feedback& feedback, Tally& tally) const {
  if (feedback.slate.empty()) return;
  const bool is_cold = &user != last_fetched;
  if (is_cold) {
    prefetch(&user, sizeof user);
    for (const Slot slot : feedback.slate) catalogue_.codes().fetch(slot);
  }
  const Visit visit(*this, user);
  if (is_cold) fetch(user);
  for (const Slot slot : feedback.slate) user.beliefs.memory.fetch(slot);
  user.log.fetch();
  const Slot clicked = feedback.clicked == Feedback::kNoClick ? kNoSlot : feedback.slate[feedback.clicked];

  if (repeat_ == Repeat::kLearn) {
    const size_t place = (user.beliefs.step - user.beliefs.visit_start) % kRecentSteps;
    if (place >= user.recent_clicks.size()) user.recent_clicks.resize(place + 1, kNoSlot);
    user.recent_clicks[place] = clicked;
  }
  const ClickModel learner = model();
  Motion motion;
  learner.learn(user, feedback, tally, motion);
  if (user.pool.size())
    Search(learner, catalogue_.graph(), user, user.pool, Search::usual_capacity(settings_, user))
        .follow(motion, feedback);
  user.log.add(feedback);
}

void Engine::update(const Response& response) {
  for (;; ensure_user(response.user)) {
    const std::shared_lock shared(lock_);
    const Resolved resolved(*this, response, true);
    if (User* user = find_user(response.user)) {
      Tally tally;
      learn(*user, resolved.feedback, tally);
      return habits_.learn(tally, 1);
    }
  }
}

// Checks a few rows from `begin` on, and returns those whose users are unknown.
std::vector<size_t> Engine::check_rows(std::span<const Response> responses, size_t begin) const {
  const std::shared_lock shared(lock_);
  std::vector<size_t> newcomers;
  for (size_t row = begin; row < std::min(begin + kRowsPerCheck, responses.size()); ++row) {
    try {
      Resolved(*this, responses[row], true);
    } catch (const BadInput& error) {
      throw BadInput("row " + std::to_string(row) + ": " + error.what());
    }
    if (user_ids_.find(responses[row].user) == IdMap::kMissing) newcomers.push_back(row);
  }
  return newcomers;
}

void Engine::check_updates(std::span<const Response> responses) const {
  for (size_t row = 0; row < responses.size(); row += kRowsPerCheck) check_rows(responses, row);
}

// Items and users that another thread has removed since the check are passed over.
void Engine::learn_rows(std::span<const Response> responses, std::span<const size_t> rows) {
  if (rows.empty()) return;
  Tally tally;
  const auto user_of = [&](size_t row) { return responses[row].user; };
  for_each_row(rows, user_of, [&](size_t row) {
    if (User* user = find_user(user_of(row))) learn(*user, Resolved(*this, responses[row], false).feedback, tally);
  });
  habits_.learn(tally, rows.size());
}

// One set of threads checks the rows, adds the new users, and learns from each run of rows between the habits' changes.
void Engine::update_many(std::span<const Response> responses, size_t threads) {
  enum Stage { kChecking, kAdding, kLearning };
  std::vector<std::vector<size_t>> newcomers((responses.size() + kRowsPerCheck - 1) / kRowsPerCheck);
  std::vector<size_t> sizes{newcomers.size(), 1};
  std::vector<Tasks> runs;
  for (size_t begin = 0; const size_t end : habits_.pauses(responses.size())) {
    runs.emplace_back(std::exchange(begin, end), end, [&](size_t row) { return responses[row].user; });
    sizes.push_back(runs.back().size());
  }
  parallel_stages(sizes, std::min(threads, responses.size() / kRowsPerThread), [&](size_t stage, size_t task) {
    if (stage == kChecking) {
      newcomers[task] = check_rows(responses, task * kRowsPerCheck);
    } else if (stage == kAdding) {
      for (const size_t row : newcomers | std::views::join) ensure_user(responses[row].user);
    } else {
      learn_rows(responses, runs[stage - kLearning].rows(task));
    }
  });
}

}  // namespace pyrec
