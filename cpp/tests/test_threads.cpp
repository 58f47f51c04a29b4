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

TEST(tasks_run_once_up_to_the_first_failure_which_is_rethrown) {
  for (const size_t threads : {0, 1, 2, 7}) {
    std::array<std::atomic<int>, 97> runs{};
    const auto task = [&](size_t i) {
      ++runs[i];
      if (i >= 50) throw BadInput("task " + std::to_string(i));
    };
    CHECK(refuses("task 50", [&] { parallel_for(runs.size(), threads, task); }));
    for (size_t i = 0; i < runs.size(); ++i) CHECK(i <= 50 ? runs[i] == 1 : runs[i] <= 1);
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

TEST(blocks_and_erasures_hold_beside_logins_and_catalogue_changes) {
  const World world(300, 16);
  const auto engine = world.engine(200, Repeat::kLearn, true);
  const std::vector<Id> lasting = id_range(0, 200);
  const Id member(1), visitor(2), erased(3);
  engine->set_setting("session_gap", 100);
  engine->accounts().block(member, id_range(0, 10), {"1"});

  const Job serve = [&](Random& random) {
    Request request;
    request.k = 5;
    request.boosts.add("1", 100);
    request.boosts.add("2", 3);
    request.pins = {{0, lasting[random.below(20)]}};
    request.diversity = static_cast<float>(random.below(2)) / 2;
    for (const IdList& list :
         {engine->recommend(member, request), engine->similar(lasting[random.below(200)], member, request).ids,
          engine->search({world.rows(random.below(300), 1)[0], 16}, member, request).ids}) {
      CHECK(list.size() == 5 && distinct(numbers_of(list)));
      for (const int64_t item : numbers_of(list)) CHECK(item >= 200 || (item >= 10 && item % World::kTopics != 1));
    }
    engine->trending(member, request);
  };
  const Job give_feedback = [&](Random& random) {
    const auto shown = std::span(lasting).subspan(random.below(195), 5);
    const double now = 1000 + static_cast<double>(random.below(500));
    engine->update({member, shown, shown[0], now});
    engine->update({erased, shown, shown[0], now});
    engine->update_many(std::vector<Response>{{erased, shown, kNoItem, now}}, 2);
  };
  const Job log_in = [&](Random& random) {
    const auto some = std::span(lasting).subspan(20 + random.below(170), 3);
    engine->accounts().add_history(visitor, some);
    engine->accounts().block(visitor, some.first(1), {"7"});
    engine->accounts().absorb(member, engine->accounts().pack(visitor));
    engine->accounts().remove(visitor);
    engine->accounts().unblock(member, some, {"7"});
    CHECK(engine->accounts().facts(member).blocked_items.size() == 10);
  };
  const Job erase = [&](Random&) {
    engine->accounts().remove(erased, true);
    CHECK(!engine->has_user(erased) && !loaded(saved(*engine))->has_user(erased));
    engine->accounts().add(erased, {});
  };

  beside({serve, serve, give_feedback, log_in, erase}, [&] {
    Random random(3);
    for (size_t round = 0; round < 10; ++round) {
      const std::vector<Id> copies = id_range(200 + 5 * round, 5);
      engine->add_items(world.rows(5 * round, 5), copies, {});
      engine->relabel_items(copies, {std::vector<Tags>(5, {"2"}), std::vector<double>(5, -1)});
      engine->set_fingerprints(copies, std::vector<uint64_t>(5, round + 1));
      CHECK(engine->item_facts(copies)[4]->fingerprint == round + 1 && engine->item_vector(copies[0]).size() == 16);
      if (round % 2) engine->remove_items(ids_of(engine->items_before(0)));
      if (round % 4 == 1) refit(*engine, random);
    }
  });
  CHECK(engine->n_items() == 200);
}

void live_beside_rehearsals(size_t dimension, bool has_clock) {
  const World world(260, dimension);
  const auto engine = world.engine(200, has_clock ? Repeat::kNever : Repeat::kLearn);
  const std::vector<Id> lasting = id_range(0, 180);
  const Id critic(100);
  add_readers(*engine, 170, 180, 10);  // enough for a rehearsal to train the ranker
  engine->accounts().dislike(critic, 0, {});
  std::atomic<int> n_events{0}, last_disliked{0};
  const auto now = [&] { return has_clock ? std::optional(300 + 10.0 * n_events) : std::nullopt; };

  const Job visit = [&](Random& random) {
    any_event(*engine, random.between(0, 40), lasting, random, now(), !has_clock || n_events / 100 % 2);
    ++n_events;
  };
  const Job log_batch = [&](Random& random) {
    const std::vector<ContextKey> context = any_context(random);
    std::vector<Response> rows;
    for (const Id& user : id_range(30, 4)) {
      const auto shown = std::span(lasting).subspan(random.below(170), 8);
      rows.push_back({user, shown, shown[random.below(8)], now(), 1, false, false, Surface::kLogged, 4, context});
    }
    engine->update_many(rows, 2);
    engine->witness(engine->take_shared_events());
  };
  const Job criticise = [&](Random& random) {
    if (last_disliked < 60) engine->accounts().dislike(critic, last_disliked + 1, now()), ++last_disliked;
    Request request;
    request.context = any_context(random);
    request.diversity = static_cast<float>(random.below(2)) / 2;
    for (const IdList& list : {engine->recommend(critic, request), engine->sample(critic, request).ids,
                               engine->rank(critic, lasting, request).ids, engine->trending(critic, request).ids,
                               engine->similar(lasting[random.below(180)], critic, request).ids})
      for (const int64_t item : numbers_of(list)) CHECK(item > last_disliked);
    for (const float score : engine->score(random.between(0, 40), lasting, now(), request.context))
      CHECK(!std::isnan(score));
    engine->explain(random.between(0, 40), lasting[random.below(180)], now(), request.context);
  };
  const Job come_and_go = [&](Random& random) {
    engine->accounts().add(200, std::span(lasting).subspan(random.below(170), 5));
    engine->accounts().merge(200, 201);
    engine->accounts().remove(201);
    const auto twin = random.below(2) ? engine->copy() : loaded(saved(*engine));
    any_event(*twin, 1, lasting, random, now());
  };

  beside({visit, visit, log_batch, criticise, come_and_go}, [&] {
    Random random(4);
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 60; ++i) visit(random);
      rehearse(*engine);
      world.add(*engine, 200 + 20 * round, 20);
      engine->remove_items(id_range(180 + 20 * round, 10));
      if (dimension && round == 1) refit(*engine, random);
    }
  });
  CHECK(engine->n_items() == 230 && engine->recommend(critic, {}).size() == 5);
}

TEST(every_kind_of_event_runs_beside_rehearsals_of_ids_alone) { live_beside_rehearsals(0, false); }

TEST(every_kind_of_event_runs_beside_rehearsals_with_vectors_and_a_clock) { live_beside_rehearsals(16, true); }

TEST(a_long_history_loses_no_click_to_the_refits_beside_it) {
  const auto engine = World(300, 8).engine(300, Repeat::kNever, false);
  engine->accounts().add(1, id_range(0, 100));
  Random random(1);
  refit(*engine, random);
  {
    std::atomic<bool> done{false};
    const std::jthread refitting([&] {
      while (!done) refit(*engine, random);
    });
    for (const Id& item : id_range(100, 60)) {
      engine->update({1, {&item, 1}, item});
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    done = true;
  }
  for (const float score : engine->score(1, id_range(0, 160))) CHECK(score == kBarred);
  CHECK(engine->recommend(1, {}).size() == 5);
}

}  // namespace
}  // namespace pyrec::test
