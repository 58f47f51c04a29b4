#include "engine/batches.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "engine/steps.h"

namespace pyrec {
namespace {

constexpr size_t kRowsPerThread = 32;                     // fewer do not repay the start of a thread
constexpr size_t kRowsPerTask = 16, kRowsPerCheck = 128;  // few enough to share out evenly
constexpr size_t kMaxBatchItems = 200'000'000;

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

// Holds the lock for a few rows at a time, and fetches their users together.
template <class UserOf, class Action>
void for_each_row(const State& state, std::span<const size_t> rows, UserOf user_of, Action action) {
  for (size_t at = 0; at < rows.size(); at += kRowsPerThread) {
    const auto some = rows.subspan(at, std::min(kRowsPerThread, rows.size() - at));
    const std::shared_lock shared(state.lock);
    for (const size_t row : some)
      if (const StoredUser* user = state.users.find(user_of(row))) prefetch(user, sizeof *user);
    std::ranges::for_each(some, action);
  }
}

// Checks a few rows from `begin` on, and returns those whose users are unknown.
std::vector<size_t> check_rows(const State& state, std::span<const Response> responses, size_t begin) {
  const std::shared_lock shared(state.lock);
  std::vector<size_t> newcomers;
  for (size_t row = begin; row < std::min(begin + kRowsPerCheck, responses.size()); ++row) {
    try {
      ResolvedResponse(state, responses[row], true);
    } catch (const BadInput& error) {
      throw BadInput("row " + std::to_string(row) + ": " + error.what());
    }
    if (state.users.ids().find(responses[row].user) == IdMap::kMissing) newcomers.push_back(row);
  }
  return newcomers;
}

// Items and users that another thread has removed since the check are passed over.
void learn_rows(State& state, std::span<const Response> responses, std::span<const size_t> rows) {
  if (rows.empty()) return;
  EffectCounts counts;
  const auto user_of = [&](size_t row) { return responses[row].user; };
  for_each_row(state, rows, user_of, [&](size_t row) {
    if (StoredUser* user = state.users.find(user_of(row)))
      update_step(state, *user, ResolvedResponse(state, responses[row], false).feedback, counts);
  });
  state.model.effects.learn(counts, rows.size());
}

}  // namespace

std::vector<IdList> recommend_batch(const State& state, std::span<const Id> users, const Request& request,
                                    size_t threads) {
  if (std::min(request.k.value_or(state.slate_size), kMaxSlate) * users.size() > kMaxBatchItems)
    throw BadInput("a batch may ask for at most " + std::to_string(kMaxBatchItems) + " items in all");
  std::vector<IdList> slates(users.size());
  const auto user_of = [&](size_t row) { return users[row]; };
  const Tasks tasks(0, users.size(), user_of);
  parallel_for(tasks.size(), std::min(threads, users.size() / kRowsPerThread), [&](size_t task) {
    for_each_row(state, tasks.rows(task), user_of,
                 [&](size_t row) { slates[row] = recommend_step(state, users[row], request); });
  });
  return slates;
}

void check_batch(const State& state, std::span<const Response> responses) {
  for (size_t row = 0; row < responses.size(); row += kRowsPerCheck) check_rows(state, responses, row);
}

// One set of threads checks the rows, adds the new users, and learns from each run of rows between the effects'
// changes.
void update_batch(State& state, std::span<const Response> responses, size_t threads) {
  enum Stage { kChecking, kAdding, kLearning };
  std::vector<std::vector<size_t>> newcomers((responses.size() + kRowsPerCheck - 1) / kRowsPerCheck);
  std::vector<size_t> sizes{newcomers.size(), 1};
  std::vector<Tasks> runs;
  for (size_t begin = 0; const size_t end : state.model.effects.pauses(responses.size())) {
    runs.emplace_back(std::exchange(begin, end), end, [&](size_t row) { return responses[row].user; });
    sizes.push_back(runs.back().size());
  }
  parallel_stages(sizes, std::min(threads, responses.size() / kRowsPerThread), [&](size_t stage, size_t task) {
    if (stage == kChecking) {
      newcomers[task] = check_rows(state, responses, task * kRowsPerCheck);
    } else if (stage == kAdding) {
      for (const size_t row : newcomers | std::views::join) state.ensure_user(responses[row].user);
    } else {
      learn_rows(state, responses, runs[stage - kLearning].rows(task));
    }
  });
}

}  // namespace pyrec
