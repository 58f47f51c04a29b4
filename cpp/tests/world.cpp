#include "world.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <sstream>

namespace pyrec::test {
namespace {

NewLabels labels_of(size_t first, size_t count) {
  NewLabels labels;
  for (size_t item = first; item < first + count; ++item) {
    labels.tags.push_back({std::to_string(item % World::kTopics)});
    labels.times.push_back(static_cast<double>(item));
  }
  return labels;
}

}  // namespace

World::World(size_t n, size_t dimension) : dimension(dimension) {
  Random random(n);
  const std::vector<float> topics = random.floats(kTopics * dimension);
  for (size_t item = 0; item < n; ++item) {
    for (size_t i = 0; i < dimension; ++i) vectors.push_back(topics[item % kTopics * dimension + i] + random.uniform());
    normalise(std::span(vectors).last(dimension));
  }
}

std::unique_ptr<Engine> World::engine(size_t count, Repeat repeat, bool hides_copies) const {
  const Matrix matrix = rows(0, count);
  const size_t degree = std::min<size_t>(count, 12);
  std::vector<uint32_t> links;
  for (size_t item = 0; item < count; ++item) {
    std::vector<std::pair<float, uint32_t>> others;
    for (uint32_t other = 0; other < count; ++other)
      others.emplace_back(-std::inner_product(matrix[item], matrix[item + 1], matrix[other], 0.0f), other);
    std::partial_sort(others.begin(), others.begin() + degree, others.end());
    for (size_t i = 0; i < degree; ++i) links.push_back(others[i].second);
  }
  Catalogue catalogue(matrix, id_range(0, count), labels_of(0, count), links);
  catalogue.find_copies(hides_copies ? Copies::kNear : Copies::kShown, matrix);
  return std::make_unique<Engine>(std::move(catalogue), 5, repeat, 0);
}

void World::add(Engine& engine, size_t first, size_t count) const {
  engine.add_items(rows(first, count), id_range(first, count), labels_of(first, count));
}

std::vector<Id> id_range(size_t first, size_t count) {
  std::vector<Id> ids;
  for (size_t i = first; i < first + count; ++i) ids.emplace_back(static_cast<int64_t>(i));
  return ids;
}

std::vector<Id> ids_of(const IdList& list) {
  std::vector<Id> ids;
  for (size_t i = 0; i < list.size(); ++i) ids.push_back(list[i]);
  return ids;
}

Numbers numbers_of(const IdList& list) {
  Numbers numbers;
  for (size_t i = 0; i < list.size(); ++i) numbers.push_back(list[i].number);
  return numbers;
}

bool distinct(Numbers numbers) {
  std::ranges::sort(numbers);
  return std::ranges::adjacent_find(numbers) == numbers.end();
}

Request exactly(size_t k) {
  Request request;
  request.k = k;
  request.exact = true;
  return request;
}

Numbers step(Engine& engine, const Id& user, Random& random) {
  const IdList slate = engine.recommend(user, {});
  const size_t choice = random.below(2 * slate.size() + 1);
  engine.update({user, ids_of(slate), choice < slate.size() ? slate[choice] : kNoItem});
  return numbers_of(slate);
}

void refit(Engine& engine, Random& random) {
  engine.refitter().events(1000, {});
  engine.refitter().likelihoods(1000, {});
  const size_t width = engine.width();
  std::vector<float> identity(width * width);
  for (size_t i = 0; i < width; ++i) identity[i * width + i] = 1;
  engine.refitter().adopt(identity, identity, engine.refitter().vectors(), 0.1f,
                          {{"sharpness", 1 + random.uniform() / 4}});
}

std::string saved(Engine& engine) {
  std::ostringstream out;
  engine.save(out, "notes");
  return out.str();
}

std::unique_ptr<Engine> loaded(const std::string& bytes) {
  std::istringstream in(bytes);
  std::string notes;
  return Engine::load(in, notes);
}

void repair_checksum(std::string& bytes) {
  if (bytes.size() < sizeof(uint32_t)) return;
  const size_t body = bytes.size() - sizeof(uint32_t);
  const uint32_t sum = checksum(0, bytes.data(), body);
  std::memcpy(&bytes[body], &sum, sizeof sum);
}

}  // namespace pyrec::test
