// Small catalogues and engines for the tests.
#pragma once

#include "engine/engine.h"
#include "random.h"

namespace pyrec::test {

using Numbers = std::vector<int64_t>;

// Item i has id i, lies near topic i % kTopics, and has that topic's number as its tag and i as its time.
// With a dimension of 0, the catalogue is of ids alone.
struct World {
  static constexpr size_t kTopics = 8;

  World(size_t n, size_t dimension);
  Matrix rows(size_t first, size_t count) const { return {vectors.data() + first * dimension, count, dimension}; }
  // An engine of the first `count` items, from exact nearest neighbours.
  std::unique_ptr<Engine> engine(size_t count, Repeat repeat = Repeat::kNever, bool hides_copies = false) const;
  void add(Engine& engine, size_t first, size_t count) const;

  size_t dimension;
  std::vector<float> vectors;
};

std::vector<Id> id_range(size_t first, size_t count);
std::vector<Id> ids_of(const IdList& list);
Numbers numbers_of(const IdList& list);
bool distinct(Numbers numbers);
Request exactly(size_t k);

// Serves a slate, clicks one of its items half of the time, and returns it.
Numbers step(Engine& engine, const Id& user, Random& random);
// A context of two names: one with four values, and one with more than the engine keeps.
std::vector<ContextKey> any_context(Random& random);
// One event of any kind, in a context: a slate that is served, sampled or ranked, with or without `seen`, a logged one,
// or a click from outside. `items` must stay in the catalogue. Most events are from outside, if `mostly_logged`.
void any_event(Engine& engine, const Id& user, std::span<const Id> items, Random& random, std::optional<double> now,
               bool mostly_logged = false);
// Adds users, from id 1000 on, who have each read a run of consecutive items among the first `n_items`.
void add_readers(Engine& engine, size_t n_users, size_t n_items, size_t length);
// Takes on a made-up metric and sharpness, as the end of a refit does.
void refit(Engine& engine, Random& random);
// Runs a whole rehearsal, with a random projection of the pairs for factors. Returns whether the ranker gained.
bool rehearse(Engine& engine);

std::string saved(Engine& engine);
std::unique_ptr<Engine> loaded(const std::string& bytes);
// Makes the last four bytes the checksum of the rest.
void repair_checksum(std::string& bytes);

}  // namespace pyrec::test
