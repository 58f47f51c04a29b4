// fuzz_loader [MUTATIONS] [FIRST_SEED] [FILE...]: damages model files, repairs their checksums, and uses whatever still
// loads. With no files it makes its own. Build it with sanitizers. After a crash, `fuzz_loader 1 SEED [FILE...]`
// repeats the last seed that was printed.
#include <execinfo.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "world.h"

namespace pyrec::test {
namespace {

// The archive writes each field in one piece. Fields are of one kind if the same chain of calls wrote or read them.
// Choosing a kind first gives a lone count the same chance as the thousands of weights of a network.
using Fields = std::vector<std::string>;
struct Sample {
  void add(const char* data, std::streamsize n) {
    std::vector<void*> calls(12);
    backtrace(calls.data(), static_cast<int>(calls.size()));
    const auto [kind, is_new] = kind_by_calls.try_emplace(std::move(calls), kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[kind->second].push_back(fields.size());
    fields.emplace_back(data, n);
  }
  // One between the version and the checksum.
  size_t any_field(Random& random) const {
    const std::vector<size_t>& kind = kinds[random.below(kinds.size())];
    return std::clamp<size_t>(kind[random.below(kind.size())], 2, fields.size() - 2);
  }

  Fields fields;
  std::vector<std::vector<size_t>> kinds;
  std::map<std::vector<void*>, size_t> kind_by_calls;
};

struct FieldRecorder : std::streambuf {
  std::streamsize xsputn(const char* data, std::streamsize n) override {
    sample.add(data, n);
    return n;
  }
  Sample sample;
};

// The fields of a file of any format, as the loader reads them once it has checked the checksum and sought back.
Sample fields_of(const char* path) {
  struct ReadRecorder : std::stringbuf {
    std::streamsize xsgetn(char* data, std::streamsize n) override {
      n = std::stringbuf::xsgetn(data, n);
      sample.add(data, n);
      return n;
    }
    pos_type seekpos(pos_type position, std::ios::openmode mode) override {
      sample.fields.resize(position == pos_type(0) ? 0 : 2);  // the magic and the version
      sample.kinds.clear(), sample.kind_by_calls.clear();
      return std::stringbuf::seekpos(position, mode);
    }
    Sample sample;
  } recorder;
  std::ifstream(path, std::ios::binary) >> &recorder;
  std::istream in(&recorder);
  std::string notes;
  Engine::load(in, notes);
  recorder.sample.fields.emplace_back(sizeof(uint32_t), '\0');  // room for the checksum
  return recorder.sample;
}

Sample fields_of(Engine& engine) {
  FieldRecorder recorder;
  std::ostream out(&recorder);
  engine.save(out, "{}");
  return recorder.sample;
}

// A model with contexts, dislikes, neighbours, factors and a ranker in use.
Sample live_sample(size_t dimension, bool has_clock, bool mostly_logged) {
  const World world(52, dimension);
  const auto engine = world.engine(50, has_clock ? Repeat::kNever : Repeat::kLearn);
  const std::vector<Id> items = id_range(0, 48);
  Random random(dimension);
  engine->set_setting("effort", 0.2);
  add_readers(*engine, 200, 48, 10);
  rehearse(*engine);
  for (const Id& user : id_range(1002, 198)) engine->accounts().remove(user);
  for (int i = 0; i < 200; ++i)
    any_event(*engine, i % 20, items, random, has_clock ? std::optional(100 + 15.0 * i) : std::nullopt, mostly_logged);
  for (const Id& user : id_range(3, 17)) engine->accounts().remove(user);
  for (const Id& item : id_range(47, 3)) engine->accounts().dislike(1, item, {});
  engine->remove_items(id_range(49, 1));
  engine->add_items(world.rows(50, 2), id_range(50, 2), {});  // with no time
  return fields_of(*engine);
}

Sample sample(size_t n_items, Repeat repeat, bool refitted, bool has_clock = false) {
  const World world(n_items + 1, 5);
  const auto engine = world.engine(n_items, repeat, refitted || has_clock);
  const Id named(std::string_view("named"));
  Random random(n_items);
  engine->set_setting("effort", 0.2);  // a pool smaller than the catalogue, so that the graph is searched
  engine->add_items(world.rows(n_items, 1), {&named, 1}, {});
  engine->accounts().add(named, id_range(0, 6));
  for (int i = 0; i < 12; ++i) {
    step(*engine, i % 2 ? named : Id(7), random);
    if (i == 6) engine->start_session(named);
  }
  engine->update({8, {&named, 1}, named});
  for (int64_t i = 0; has_clock && i < 60; ++i) {  // enough for trends and co-reading to count, and a time in doubt
    const std::vector<Id> slate = id_range(5 + i / 20, 1 + i % 3);
    engine->update({10 + i % 20, slate, slate[0], i < 59 ? 60.0 * static_cast<double>(i) : 1e7, 0.5f});
  }
  engine->add_items(world.rows(0, 2), id_range(100, 2), {});  // copies
  engine->set_captions(id_range(100, 1), std::vector<Caption>{{"A title", "a link"}});
  engine->set_fingerprints(id_range(100, 2), std::vector<uint64_t>{1, 2});
  engine->accounts().block(named, id_range(3, 5), {"3", "no item's"});
  engine->accounts().remove(9, true);
  if (has_clock) engine->set_setting("session_gap", 600);
  if (refitted) refit(*engine, random);
  Request paged;
  paged.excluded = id_range(10, 12);
  engine->recommend(named, paged);  // leaves a second pool
  engine->remove_items(id_range(2, 2));
  step(*engine, named, random);
  return fields_of(*engine);
}

template <class T>
void overwrite(std::string& field, std::initializer_list<T> values, Random& random) {
  if (field.size() < sizeof(T)) return;
  const size_t at = random.below(field.size() / sizeof(T)) * sizeof(T);
  std::memcpy(&field[at], values.begin() + random.below(values.size()), sizeof(T));
}

// Gives a list another length, and a count to match.
void resize_list(Fields& fields, size_t at, Random& random) {
  for (; at + 1 < fields.size(); ++at) {
    std::string& list = fields[at + 1];
    uint64_t n = 0;
    if (fields[at].size() == sizeof n) std::memcpy(&n, fields[at].data(), sizeof n);
    if (n == 0 || list.size() < n || list.size() % n) continue;
    const size_t each = list.size() / n;
    n = std::array<uint64_t, 5>{0, n - 1, n + 1, n / 2, 2 * n}[random.below(5)];
    list = (list + list).substr(0, n * each);
    std::memcpy(fields[at].data(), &n, sizeof n);
    return;
  }
}

void mutate(Fields& fields, size_t at, Random& random) {
  std::string& field = fields[at];
  if (field.empty()) return;
  const auto small = static_cast<uint32_t>(random.below(64));
  switch (random.below(8)) {
    case 0:
      field[random.below(field.size())] ^= static_cast<char>(1 << random.below(8));
      return;
    case 1:
      return overwrite<uint32_t>(field, {0, 1, small, small, kNoSlot, 1u << 31, ~0u}, random);
    case 2:
      return overwrite<uint64_t>(field, {0, small, 1ull << 32, 1ull << 59, 1ull << 63, ~0ull}, random);
    case 3:
      return overwrite<float>(field, {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 1e6f, -1e6f, 1e-44f, 1, -1}, random);
    case 4:
      return resize_list(fields, at, random);
    case 5:
      std::ranges::fill(field, random.below(2) ? '\0' : static_cast<char>(random.bits()));
      return;
    case 6:
      std::ranges::rotate(field, field.begin() + random.below(field.size()) / 4 * 4);
      return;
    default:
      field = fields[random.below(fields.size())];
  }
}

// Throws if a slate is one that no sound engine would give.
void serve(Engine& engine, const Id& user, Random& random) {
  Request request;
  request.k = 1 + random.below(12);
  if (random.below(2)) request.now = 4000;
  request.exact = random.below(4) == 0;
  if (random.below(3) == 0) request.excluded = id_range(8 + random.below(4), 12);
  if (random.below(3) == 0) request.filter = {{Tags{"1", "2"}}, 3}, request.caps = {{"", 2}};
  if (random.below(4) == 0) request.boosts.add("1", 4), request.boosts.add("2", 0.5);
  if (random.below(4) == 0) request.diversity = 0.5f;
  if (random.below(2)) request.context = any_context(random);
  const IdList slate = random.below(4) ? engine.recommend(user, request) : engine.sample(user, request).ids;
  for (const Id& item : ids_of(slate))
    if (!engine.has_item(item)) throw std::logic_error("a slate holds an item that is not in the catalogue");
  if (!distinct(numbers_of(slate))) throw std::logic_error("a slate holds an item twice");
  engine.update({user, ids_of(slate), slate.size() && random.below(2) ? slate[0] : kNoItem, request.now});
  if (slate.size()) {
    engine.explain(user, slate[0], request.now, request.context);
    engine.item_facts(ids_of(slate));
    engine.item_vector(slate[0]);
    engine.similar(slate[0], user, request);
    any_event(engine, user, ids_of(slate), random, request.now, random.below(2));
    if (random.below(8) == 0 && engine.has_user(user)) engine.accounts().dislike(user, slate[0], request.now);
  }
  if (engine.dimension()) engine.search(std::vector<float>(engine.dimension(), 1), user, request);
  const IdList trending = engine.trending({}, request).ids;
  for (const Id& item : ids_of(trending))
    if (!engine.has_item(item)) throw std::logic_error("a trending item is not in the catalogue");
}

void exercise(Engine& engine, Random& random) {
  const IdList known = engine.user_ids(), items = engine.item_ids();
  std::vector<Id> users = ids_of(known);
  users.emplace_back(1'000'003);
  const auto serve_all = [&] {
    for (const Id& user : users) {
      for (int i = 0; i < 3; ++i) serve(engine, user, random);
      for (const float score : engine.score(user, std::nullopt))
        if (std::isnan(score)) throw std::logic_error("a score is not a number");
      if (!engine.has_user(user)) continue;  // a damaged id may be an erased one
      engine.user_vector(user);
      engine.accounts().facts(user);
      if (random.below(2)) engine.start_session(user);
    }
  };
  serve_all();
  if (items.size()) engine.remove_items(std::vector{items[random.below(items.size())]});
  World(4, engine.dimension()).add(engine, 0, 4);
  engine.accounts().absorb(users.back(), engine.accounts().pack(users[random.below(users.size())]));
  engine.accounts().add_history(users.back(), id_range(0, 4));
  serve_all();
  if (random.below(3) == 0) {
    random.below(2) ? refit(engine, random) : void(rehearse(engine));
    serve_all();
  }
  saved(*engine.copy());
}

}  // namespace
}  // namespace pyrec::test

int main(int argc, char** argv) {
  using namespace pyrec;
  using namespace pyrec::test;
  const uint64_t count = argc > 1 ? std::stoull(argv[1]) : 10'000, first = argc > 2 ? std::stoull(argv[2]) : 0;
  std::vector<Sample> samples;
  for (int i = 3; i < argc; ++i) samples.push_back(fields_of(argv[i]));
  if (samples.empty())
    samples = {sample(12, Repeat::kNever, false), sample(60, Repeat::kLearn, false),
               sample(60, Repeat::kNever, true),  sample(60, Repeat::kLearn, false, true),
               live_sample(0, false, true),       live_sample(5, true, true),
               live_sample(5, true, false)};
  size_t used = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    std::fprintf(stderr, "seed %s\r", std::to_string(seed).c_str());
    Random random(seed);
    const Sample& whole = samples[random.below(samples.size())];
    Fields fields = whole.fields;
    do mutate(fields, whole.any_field(random), random);
    while (random.below(3) == 0);
    std::string bytes;
    for (const std::string& field : fields) bytes += field;
    repair_checksum(bytes);
    std::unique_ptr<Engine> engine;
    try {
      engine = loaded(bytes);
    } catch (const BadInput&) {
      continue;
    }
    exercise(*engine, random);
    ++used;
  }
  std::printf("%s mutations: %zu loaded and were used, the rest were refused\n", std::to_string(count).c_str(), used);
  return count < 100 || used ? EXIT_SUCCESS : EXIT_FAILURE;  // otherwise nothing got past the checksum
}
