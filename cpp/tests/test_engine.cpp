// The engine through its own interface, on one thread.
#include <algorithm>
#include <set>

#include "check.h"
#include "world.h"

namespace pyrec::test {
namespace {

TEST(every_item_is_served_until_all_are_clicked) {
  for (const auto& [n, dimension] : {std::pair<size_t, size_t>{1, 1}, {3, 385}, {97, 3}, {385, 97}, {3, 8192}}) {
    const auto engine = World(n, dimension).engine(n);
    std::set<int64_t> clicked;
    while (clicked.size() < n) {
      const IdList slate = engine->recommend(1, {});
      CHECK(slate.size() == std::min<size_t>(5, n - clicked.size()) && distinct(numbers_of(slate)));
      for (const int64_t item : numbers_of(slate)) CHECK(!clicked.contains(item));
      engine->update({1, ids_of(slate), slate[0]});
      clicked.insert(slate[0].number);
    }
    CHECK(engine->recommend(1, {}).size() == 0);
  }
}

TEST(greedy_slates_hold_the_best_by_score) {
  constexpr size_t kItems = 800, kUsers = 10, kSteps = 20;
  const auto engine = World(kItems, 130).engine(kItems);
  engine->set_setting("exploration", 0);
  Random random(1);
  size_t found = 0;
  for (const Id& user : id_range(0, kUsers)) {
    engine->accounts().add(user, std::vector{user});
    for (size_t i = 0; i < kSteps; ++i) {
      const std::vector<float> scores = engine->score(user, std::nullopt);
      std::vector<float> sorted = scores;
      std::ranges::sort(sorted, std::greater{});
      const Numbers best = numbers_of(engine->recommend(user, exactly(5)));
      for (size_t rank = 0; rank < 5; ++rank) CHECK(scores[best[rank]] == sorted[rank]);
      for (const int64_t item : step(*engine, user, random)) found += scores[item] >= sorted[4];
    }
  }
  CHECK(found >= 0.9 * 5 * kUsers * kSteps);
}

TEST(slates_of_any_length_obey_their_filters) {
  const auto engine = World(900, 16).engine(900);
  engine->accounts().add(1, id_range(0, 3));
  for (const Id user : {1, 2}) {
    for (const size_t k : {0, 1, 5, 33, 70, 257, 5000}) {
      Request request;
      request.k = k;
      request.excluded = id_range(100, 100);
      CHECK(engine->recommend(user, request).size() == std::min<size_t>(k, user == Id(1) ? 797 : 800));
      request.filter = {{Tags{"0", "5"}}, 100};
      request.caps = {{"", 20}};
      const Numbers slate = numbers_of(engine->recommend(user, request));
      CHECK(slate.size() == std::min<size_t>(k, 40) && distinct(slate));
      for (const int64_t item : slate) CHECK(item >= 200 && (item % 8 == 0 || item % 8 == 5));
    }
  }
}

TEST(only_the_current_window_is_served) {
  constexpr size_t kWindow = 300, kStride = 50;
  const World world(4 * kWindow, 16);
  for (const Repeat repeat : {Repeat::kNever, Repeat::kLearn}) {
    const auto engine = world.engine(kWindow, repeat);
    Random random(2);
    for (size_t first = kStride; first <= 3 * kWindow; first += kStride) {
      engine->remove_items(id_range(first - kStride, kStride));
      world.add(*engine, first + kWindow - kStride, kStride);
      if (first % 400 == 0) refit(*engine, random);
      for (int64_t user = 0; user < 12; ++user) {
        const Numbers slate = step(*engine, user % 4, random);
        CHECK(slate.size() == 5 && distinct(slate) && std::ranges::min(slate) >= static_cast<int64_t>(first));
      }
    }
  }
}

TEST(copies_and_files_continue_alike) {
  const World world(320, 16);
  for (const Repeat repeat : {Repeat::kNever, Repeat::kLearn}) {
    const auto engine = world.engine(300, repeat);
    Random random(3);
    for (int64_t i = 0; i < 60; ++i) step(*engine, i % 3, random);
    refit(*engine, random);
    engine->remove_items(id_range(10, 30));
    const auto copy = engine->copy(), reloaded = loaded(saved(*engine));
    for (Engine* twin : {engine.get(), copy.get(), reloaded.get()}) {
      Random same(4);
      world.add(*twin, 300, 20);
      for (int64_t i = 0; i < 60; ++i) step(*twin, i % 4, same);
    }
    CHECK(saved(*copy) == saved(*engine) && saved(*reloaded) == saved(*engine));
  }
}

TEST(copies_and_files_continue_alike_after_every_kind_of_event) {
  const std::vector<Id> items = id_range(0, 150);
  for (const size_t dimension : {0, 16}) {
    for (const bool has_clock : {false, true}) {
      const World world(220, dimension);
      const auto engine = world.engine(200, has_clock ? Repeat::kNever : Repeat::kLearn);
      const auto live = [&](Engine& site, int first, int end) {
        Random random(first);
        for (int i = first; i < end; ++i) {
          const Id user(i % 30);
          any_event(site, user, items, random, has_clock ? std::optional(200 + 20.0 * i) : std::nullopt, i / 200 % 2);
          if (i % 37 == 0) site.accounts().dislike(user, items[random.below(items.size())], {});
        }
      };
      add_readers(*engine, 20, 200, 8);
      live(*engine, 0, 300);
      rehearse(*engine);
      live(*engine, 300, 350);
      engine->remove_items(id_range(160, 10));
      const auto copy = engine->copy(), reloaded = loaded(saved(*engine));
      for (Engine* twin : {engine.get(), copy.get(), reloaded.get()}) {
        world.add(*twin, 200, 20);
        live(*twin, 350, 450);
      }
      CHECK(saved(*copy) == saved(*engine) && saved(*reloaded) == saved(*engine));
    }
  }
}

TEST(a_rehearsal_learns_what_is_read_next_from_ids_alone) {
  const auto engine = World(200, 0).engine(200);
  add_readers(*engine, 200, 200, 10);
  CHECK(rehearse(*engine));
  size_t hits = 0;
  for (int64_t last = 20; last < 180; last += 8) {
    engine->accounts().add(last, id_range(last - 2, 3));
    hits += std::ranges::count(numbers_of(engine->recommend(last, {})), last + 1);
    CHECK(std::abs(engine->similar(last, {}, exactly(1)).ids[0].number - last) < 10);
  }
  CHECK(hits >= 16);  // of 20; by chance, one
}

TEST(a_user_who_has_seen_more_than_memory_holds_is_still_sound) {
  constexpr size_t kItems = 4400;
  const World world(kItems, 4);
  const auto engine = world.engine(100);
  world.add(*engine, 100, kItems - 100);
  for (size_t i = 0; i < 4 * kItems / 10; ++i) {
    const std::vector<Id> slate = id_range(10 * i % kItems, 10);
    engine->update({1, slate, slate[0]});
  }
  Random random(5);
  refit(*engine, random);
  const std::vector<float> scores = loaded(saved(*engine))->score(1, std::nullopt);
  for (size_t item = 0; item < kItems; ++item) CHECK((scores[item] == kBarred) == (item % 10 == 0));
}

TEST(bad_input_changes_nothing) {
  World world(12, 4);
  const auto engine = world.engine(10);
  engine->accounts().add(1, id_range(0, 2));
  const std::string before = saved(*engine);
  const std::vector<Id> slate = id_range(3, 3), twice{4, 4}, unknown{4, 99};
  world.vectors.back() = NAN;
  CHECK(refuses("row 1", [&] { world.add(*engine, 10, 2); }));
  CHECK(refuses("99", [&] { engine->remove_items(unknown); }));
  CHECK(refuses("99", [&] { engine->accounts().add(2, unknown); }));
  CHECK(refuses("exists", [&] { engine->accounts().add(1, slate); }));
  CHECK(refuses("not in the slate", [&] { engine->update({2, slate, 9}); }));
  CHECK(refuses("duplicate", [&] { engine->update({1, twice, kNoItem}); }));
  CHECK(refuses("row 1", [&] { engine->update_many(std::vector<Response>{{2, slate, 3}, {1, unknown, 4}}, 2); }));
  CHECK(refuses("exploration", [&] { engine->set_setting("exploration", NAN); }));
  CHECK(saved(*engine) == before);
}

}  // namespace
}  // namespace pyrec::test
