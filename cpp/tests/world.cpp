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

std::vector<float> identity_rows(size_t n, size_t width) {
  std::vector<float> rows(n * width);
  for (size_t i = 0; i < n; ++i) rows[i * width + i] = 1;
  return rows;
}

}  // namespace

World::World(size_t n, size_t dimension) : dimension(dimension) {
  Random random(n);
  const std::vector<float> topics = random.floats(kTopics * dimension);
  for (size_t item = 0; item < n; ++item) {
    for (size_t i = 0; i < dimension; ++i) vectors.push_back(topics[item % kTopics * dimension + i] + random.uniform());
    if (dimension) normalise(std::span(vectors).last(dimension));
  }
}

std::unique_ptr<Engine> World::engine(size_t count, Repeat repeat, bool hides_copies) const {
  const Matrix matrix = rows(0, count);
  const size_t degree = dimension ? std::min<size_t>(count, 12) : 0;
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

std::vector<ContextKey> any_context(Random& random) {
  constexpr uint64_t kTopBit = uint64_t{1} << 63;  // no value is 0
  return {{1, mix(random.below(4)) | kTopBit}, {2, mix(4 + random.below(5000)) | kTopBit}};
}

void any_event(Engine& engine, const Id& user, std::span<const Id> items, Random& random, std::optional<double> now,
               bool mostly_logged) {
  Request request;
  request.k = 5;
  request.now = now;
  request.context = any_context(random);
  const size_t n = std::min<size_t>(items.size(), 6);
  const auto some = items.subspan(random.below(items.size() - n + 1), n);
  Response response{user, some, kNoItem, now};
  response.context = request.context;
  IdList slate;
  const size_t kind = random.below(mostly_logged ? 24 : 6);
  if (kind < 4) {
    slate = kind == 0   ? engine.sample(user, request).ids
            : kind == 1 ? engine.rank(user, some, request).ids
                        : engine.recommend(user, request);
    if (kind == 1) response.surface = Surface::kRanked;
    if (kind == 2) response.seen = random.below(7);
  } else if (kind % 2) {
    response.surface = Surface::kLogged;
  } else {
    response.slate = some.first(1), response.from_outside = true;
  }
  const std::vector<Id> served = ids_of(slate);
  if (kind < 4) response.slate = served;
  if (!response.slate.empty() && (response.from_outside || random.below(3)))
    response.clicked = response.slate[random.below(1 + random.below(response.slate.size()))];
  engine.update(response);
}

void add_readers(Engine& engine, size_t n_users, size_t n_items, size_t length) {
  Random random(n_users);
  for (const Id& user : id_range(1000, n_users))
    engine.accounts().add(user, id_range(random.below(n_items - length + 1), length));
}

void refit(Engine& engine, Random& random) {
  engine.refitter().events(1000, {});
  engine.refitter().likelihoods(1000, {});
  const std::vector<float> identity = identity_rows(engine.width(), engine.width());
  engine.refitter().adopt(identity, identity, engine.refitter().vectors(), {{"sharpness", 1 + random.uniform() / 4}});
}

bool rehearse(Engine& engine) {
  constexpr size_t kLinks = 8;
  const size_t width = engine.width(), n_factors = engine.dimension() ? 16 : width;
  const std::unique_ptr<Rehearsal> rehearsal = engine.rehearsal();
  const Sequences::Pairs pairs = rehearsal->pairs(false);
  const size_t n = pairs.starts.size() - 1;
  std::vector<int16_t> rows = engine.refitter().vectors();
  std::vector<uint32_t> draft(engine.dimension() ? 0 : n * kLinks, static_cast<uint32_t>(n));
  for (size_t slot = 0; slot < n; ++slot) {
    std::vector<float> factors(n_factors);
    for (size_t at = pairs.starts[slot], link = 0; std::cmp_less(at, pairs.starts[slot + 1]); ++at, ++link) {
      Random direction(pairs.slots[at]);
      for (float& factor : factors) factor += pairs.counts[at] * direction.uniform();
      if (link < kLinks && !draft.empty()) draft[slot * kLinks + link] = pairs.slots[at];
    }
    if (pairs.starts[slot] < pairs.starts[slot + 1]) normalise(factors);
    for (size_t i = 0; i < n_factors; ++i) rows[slot * width + i] = static_cast<int16_t>(factors[i] * kUnit / 2);
  }
  rehearsal->held_out();
  rehearsal->set_space({rows, identity_rows(width, width), identity_rows(n_factors, width), draft});
  const bool has_gained = rehearsal->train().has_value();
  rehearsal->adopt();
  return has_gained;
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
