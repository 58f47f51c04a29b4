// Calls beside each other. These are written for the thread sanitizer.
#include <atomic>
#include <functional>
#include <future>

#include "base/parallel.h"
#include "check.h"
#include "world.h"

namespace pyrec::test {
namespace {

using Job = std::function<void(Random&)>;

// Repeats each of the others on a thread of its own for as long as `main` runs.
void beside(const std::vector<Job>& others, const std::function<void()>& main) {
  std::atomic<bool> done{false};
  std::vector<std::future<void>> running;
  for (size_t i = 0; i < others.size(); ++i) {
    running.push_back(std::async(std::launch::async, [&, i] {
      Random random(i);
      do {
        others[i](random);
        std::this_thread::yield();
      } while (!done);
    }));
  }
  std::future<void> result = std::async(std::launch::async, main);
  result.wait();
  done = true;
  result.get();
  for (std::future<void>& other : running) other.get();
}

TEST(stages_keep_their_order_and_stop_at_the_first_failure) {
  const std::vector<size_t> sizes{40, 0, 1, 97, 5};
  for (const size_t threads : {1, 2, 7}) {
    std::array<std::atomic<size_t>, 5> done{};
    std::string failure;
    try {
      parallel_stages(sizes, threads, [&](size_t stage, size_t i) {
        for (size_t earlier = 0; earlier < stage; ++earlier) CHECK(done[earlier] == sizes[earlier]);
        if (stage == 3 && i >= 50) throw BadInput(std::to_string(i));
        ++done[stage];
      });
    } catch (const BadInput& error) {
      failure = error.what();
    }
    CHECK(failure == "50" && done[3] == 50 && done[4] == 0);
  }
}

TEST(batches_on_threads_equal_single_calls) {
  const auto singly = World(300, 16).engine(300, Repeat::kLearn), batched = singly->copy();
  Random random(1);
  for (int round = 0; round < 8; ++round) {
    std::vector<Id> users;
    for (int row = 0; row < 300; ++row) users.emplace_back(random.between(0, 99));
    const std::vector<IdList> slates = batched->recommend_many(users, {}, 4);
    std::vector<std::vector<Id>> shown(users.size());
    std::vector<Response> responses;
    for (size_t row = 0; row < users.size(); ++row) {
      CHECK(numbers_of(singly->recommend(users[row], {})) == numbers_of(slates[row]));
      shown[row] = ids_of(slates[row]);
      responses.push_back({users[row], shown[row], random.below(2) ? shown[row][random.below(5)] : kNoItem});
    }
    batched->update_many(responses, 4);
    for (const Response& response : responses) singly->update(response);
  }
  CHECK(saved(*batched) == saved(*singly));
}

TEST(one_user_on_many_threads_loses_no_click) {
  const auto engine = World(200, 16).engine(200);
  std::vector<std::future<void>> running;
  for (size_t first = 0; first < 200; first += 50) {
    running.push_back(std::async(std::launch::async, [&, first] {
      for (const Id& item : id_range(first, 50)) {
        engine->recommend(1, {});
        engine->update({1, {&item, 1}, item});
      }
    }));
  }
  for (std::future<void>& thread : running) thread.get();
  CHECK(engine->n_users() == 1 && engine->recommend(1, exactly(200)).size() == 0);
}

TEST(every_method_runs_beside_every_other) {
  const World world(700, 16);
  const auto engine = world.engine(200, Repeat::kLearn);
  const std::vector<Id> lasting = id_range(0, 100), users = id_range(0, 64);
  std::atomic<int64_t> removed_below{100};
  for (const Id& user : users) engine->accounts().add(user, {&user, 1});

  const Job serve = [&](Random& random) {
    const Id user = users[random.below(4)];
    const int64_t least = removed_below;
    const Numbers slate = numbers_of(engine->recommend(user, {}));
    CHECK(slate.size() == 5 && distinct(slate));
    for (const int64_t item : slate) CHECK(item >= 0 && (item < 100 || item >= least));
    const auto shown = std::span(lasting).subspan(random.below(95), 5);
    engine->update({user, shown, shown[random.below(5)], static_cast<double>(random.below(500))});
    engine->update({users[random.below(64)], {&lasting[0], 1}, lasting[0]});  // a trend
    CHECK(engine->trending({}, {}).ids.size() > 0 && !engine->explain(user, shown[0]).empty());
  };
  const Job serve_batch = [&](Random& random) {
    Request request;
    request.caps = {{"", 2}};
    for (const IdList& slate : engine->recommend_many(users, request, 2)) CHECK(slate.size() == 5);
    std::vector<Response> responses;
    for (const Id& user : users) responses.push_back({user, std::span(lasting).subspan(random.below(95), 5), kNoItem});
    engine->update_many(responses, 2);
  };
  const Job churn_users = [&](Random& random) {
    const Id guest(std::string_view("a guest whose name is too long for a short string"));
    engine->accounts().add(guest, std::span(lasting).first(random.below(9)));
    engine->start_session(users[random.below(4)]);
    engine->set_setting("effort", 0.5 + static_cast<double>(random.below(2)));
    CHECK(engine->score(guest, lasting).size() == 100 && engine->user_vector(guest).size() == 16);
    CHECK(engine->user_ids().size() == 65 && engine->item_ids().size() >= 200);
    engine->accounts().remove(guest);
  };
  const Job snapshot = [&](Random& random) {
    const auto twin = random.below(2) ? engine->copy() : loaded(saved(*engine));
    CHECK(twin->n_users() >= 64 && step(*twin, 1, random).size() == 5);
  };

  beside({serve, serve, serve_batch, churn_users, snapshot}, [&] {
    Random random(2);
    for (size_t round = 0; round < 10; ++round) {
      world.add(*engine, 200 + 50 * round, 50);
      engine->remove_items(id_range(removed_below, 25));
      removed_below += 25;
      if (round % 4 == 1) refit(*engine, random);
    }
  });
  CHECK(engine->recommend(1, exactly(1000)).size() == 450);
}

}  // namespace
}  // namespace pyrec::test
