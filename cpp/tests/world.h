// Small catalogues and engines for the tests.
#pragma once

#include "engine/engine.h"
#include "random.h"

namespace pyrec::test {

using Numbers = std::vector<int64_t>;

// Item i has id i, lies near topic i % kTopics, and has that topic's number as its tag and i as its time.
struct World {
  static constexpr size_t kTopics = 8;

  World(size_t n, size_t dimension);
  Matrix rows(size_t first, size_t count) const { return {&vectors[first * dimension], count, dimension}; }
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
// Takes on a made-up metric and appeal, as the end of a refit does.
void refit(Engine& engine, Random& random);

std::string saved(Engine& engine);
std::unique_ptr<Engine> loaded(const std::string& bytes);
// Makes the last four bytes the checksum of the rest.
void repair_checksum(std::string& bytes);

}  // namespace pyrec::test
