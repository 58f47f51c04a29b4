#include "engine/batches.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "engine/steps.h"
#include "model/learning.h"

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
    UserRecord* users[kRowsPerThread];
    for (const size_t row : some) state.users.ids().fetch_cell(user_of(row));
    for (size_t i = 0; i < some.size(); ++i)
      if ((users[i] = state.users.find(user_of(some[i])))) users[i]->fetch();
    for (size_t i = 0; i < some.size(); ++i) {
      if (i + 1 < some.size() && users[i + 1]) fetch_ahead(*users[i + 1]);
      action(some[i]);
    }
  }
}

// Checks a few rows from `begin` on.
void check_rows(const State& state, std::span<const Response> responses, size_t begin) {
  const std::shared_lock shared(state.lock);
  for (size_t row = begin; row < std::min(begin + kRowsPerCheck, responses.size()); ++row) {
    try {
      ResolvedResponse(state, responses[row], true);
    } catch (const BadInput& error) {
      throw BadInput("row " + std::to_string(row) + ": " + error.what());
    }
  }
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

void witness_batch(State& state, std::span<const SharedEvent> events) {
  for (const SharedEvent& event : events) {
    const std::shared_lock shared(state.lock);
    std::vector<Counted> items;
    for (size_t i = 0; i < event.items.size(); ++i)
      if (const uint32_t slot = state.model.catalogue.ids().find(event.items[i]); slot != IdMap::kMissing)
        items.push_back({slot, event.clicks[i], event.showings[i], event.expected[i]});
    const std::lock_guard exclusive(state.model.lock);
    if (!items.empty()) witness_event(state.model, items, event.now);
  }
}

std::vector<SharedEvent> take_outbox(State& state) {
  const std::shared_lock shared(state.lock);
  const std::lock_guard guard(state.model.lock);
  std::vector<SharedEvent> events;
  for (const CountedEvent& counted : state.model.crowd.take_outbox()) {
    SharedEvent& event = events.emplace_back();
    event.now = counted.now;
    for (const auto& [slot, clicks, showings, expected] : counted.items) {
      if (state.model.catalogue.removals().since(slot, counted.catalogue_version)) continue;
      event.items.push_back(state.model.catalogue.ids()[slot]);
      event.clicks.push_back(clicks), event.showings.push_back(showings), event.expected.push_back(expected);
    }
  }
  return events;
}

// Each row's prediction depends on the rows before it, so they are learned in turn. Their users' searches catch up at
// the next slates, which do run side by side.
void update_batch(State& state, std::span<const Response> responses, size_t threads) {
  parallel_for((responses.size() + kRowsPerCheck - 1) / kRowsPerCheck,
               std::min(threads, responses.size() / (16 * kRowsPerCheck)),
               [&](size_t task) { check_rows(state, responses, task * kRowsPerCheck); });
  std::vector<size_t> rows(responses.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto user_of = [&](size_t row) { return responses[row].user; };
  for (size_t at = 0; at < rows.size(); at += kRowsPerCheck) {
    const auto some = chunk_of(std::span<const size_t>(rows), at, kRowsPerCheck);
    for (const size_t row : some) state.ensure_user(user_of(row));
    // Items and users that another thread has removed since the check are passed over.
    for_each_row(state, some, user_of, [&](size_t row) {
      if (UserRecord* user = state.users.find(user_of(row)))
        update_step(state, *user, responses[row], {state, responses[row], false});
    });
  }
}

}  // namespace pyrec
