#include "engine/batches.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "engine/steps.h"
#include "model/crowd/crowd_learner.h"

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
    StoredUser* users[kRowsPerThread];
    for (const size_t row : some) state.users.ids().fetch_cell(user_of(row));
    for (size_t i = 0; i < some.size(); ++i)
      if ((users[i] = state.users.find(user_of(some[i])))) prefetch(users[i], sizeof *users[i]);
    for (size_t i = 0; i < some.size(); ++i) {
      if (i + 1 < some.size() && users[i + 1]) fetch_ahead(*users[i + 1]);
      action(some[i]);
    }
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

// The rows between two pauses, in which what users' own learning reads stays the same. The users learn on any
// number of threads, and then the crowd learns from the rows in order. A click from outside a slate needs its user and
// the crowd together, so a run that has one is learned row by row.
// Items and users that another thread has removed since the check are passed over.
class Run {
 public:
  Run(State& state, std::span<const Response> responses)
      : state_(state),
        responses_(responses),
        is_serial_(std::ranges::any_of(responses, may_be_bare) &&
                   (state.slate_size > 1 || std::ranges::any_of(responses, &Response::from_outside))),
        tasks_(0, is_serial_ ? 0 : responses.size(), [&](size_t row) { return responses[row].user; }) {}

  // What the users' halves leave for the crowd's.
  struct Lesson {
    std::vector<Impression> shown;
    bool is_first;
  };

  size_t n_tasks() const { return is_serial_ ? 0 : tasks_.size(); }

  void learn_users(size_t task, std::span<Lesson> lessons) const {
    EffectCounts counts;
    const auto user_of = [&](size_t row) { return responses_[row].user; };
    for_each_row(state_, tasks_.rows(task), user_of, [&](size_t row) {
      const ResolvedResponse resolved(state_, responses_[row], false);
      StoredUser* user = state_.users.find(user_of(row));
      Lesson& lesson = lessons[row];
      lesson.shown.resize(user ? resolved.feedback.slate.size() : 0);
      if (!lesson.shown.empty())
        lesson.is_first = learn_user_half(state_, *user, resolved.feedback, counts, lesson.shown, responses_[row].now);
    });
    if (!tasks_.rows(task).empty()) state_.model.effects.learn(counts, tasks_.rows(task).size());
  }

  void learn_crowd(std::span<const Lesson> lessons) const {
    const std::shared_lock shared(state_.lock);
    for (const Lesson& lesson : lessons.first(is_serial_ ? 0 : responses_.size()))
      for (const Impression& item : lesson.shown) state_.model.crowd.activity.fetch(item.slot);
    for (size_t row = 0; row < responses_.size(); ++row) {
      const Response& response = responses_[row];
      const ResolvedResponse resolved(state_, response, false);
      StoredUser* user = state_.users.find(response.user);
      if (resolved.has_removed_clicks) note_removed_clicks(state_, user, response);
      if (is_serial_) {
        update_step(state_, user, resolved.feedback, response.now);
      } else {
        const Lesson& lesson = lessons[row];
        const bool is_same = std::ranges::equal(lesson.shown, resolved.feedback.slate, {}, &Impression::slot);
        learn_crowd_half(state_, is_same ? user : nullptr, resolved.feedback, lesson.shown, lesson.is_first,
                         response.now);
      }
    }
  }

 private:
  State& state_;
  std::span<const Response> responses_;
  bool is_serial_;
  Tasks tasks_;
};

std::vector<size_t> pauses(const Model& model, size_t n) {
  std::vector<size_t> ends;
  const std::shared_lock shared(model.crowd.lock);
  std::ranges::set_union(model.effects.pauses(n), model.crowd.pauses(n), std::back_inserter(ends));
  return ends;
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
        items.push_back({slot, event.clicks[i], event.showings[i]});
    CrowdLearner crowd(state.model);
    if (!items.empty()) crowd.witness(items, event.now);
    crowd.end_update();
  }
}

std::vector<SharedEvent> take_outbox(State& state) {
  const std::shared_lock shared(state.lock);
  const std::lock_guard guard(state.model.crowd.lock);
  std::vector<SharedEvent> events;
  auto& outbox = state.model.crowd.outbox;
  for (const CountedEvent& counted : outbox ? *outbox : outbox.emplace()) {
    SharedEvent& event = events.emplace_back();
    event.now = counted.now;
    for (const auto& [slot, clicks, showings] : counted.items) {
      event.items.push_back(state.model.catalogue.ids()[slot]);
      event.clicks.push_back(clicks), event.showings.push_back(showings);
    }
  }
  outbox->clear();
  return events;
}

// One set of threads checks the rows, adds the new users, and learns from each run.
void update_batch(State& state, std::span<const Response> responses, size_t threads) {
  enum Stage { kChecking, kAdding, kLearning };
  std::vector<std::vector<size_t>> newcomers((responses.size() + kRowsPerCheck - 1) / kRowsPerCheck);
  std::vector<size_t> sizes{newcomers.size(), 1};
  std::vector<Run> runs;
  std::vector<Run::Lesson> lessons;
  for (size_t begin = 0; const size_t end : pauses(state.model, responses.size())) {
    runs.emplace_back(state, responses.subspan(begin, end - begin));
    lessons.resize(std::max(lessons.size(), end - std::exchange(begin, end)));
    sizes.insert(sizes.end(), {runs.back().n_tasks(), 1});
  }
  parallel_stages(sizes, std::min(threads, responses.size() / kRowsPerThread), [&](size_t stage, size_t task) {
    if (stage == kChecking) {
      newcomers[task] = check_rows(state, responses, task * kRowsPerCheck);
    } else if (stage == kAdding) {
      for (const size_t row : newcomers | std::views::join) state.ensure_user(responses[row].user);
    } else {
      const Run& run = runs[(stage - kLearning) / 2];
      (stage - kLearning) % 2 ? run.learn_crowd(lessons) : run.learn_users(task, lessons);
    }
  });
}

}  // namespace pyrec
