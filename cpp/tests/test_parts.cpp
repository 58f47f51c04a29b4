// The engine's small parts: ids, the archive, the projection and the codes.
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "base/fast_math.h"
#include "check.h"
#include "retrieve/visited.h"
#include "world.h"

namespace pyrec::test {
namespace {

float dot(std::span<const float> a, const float* b) { return std::inner_product(a.begin(), a.end(), b, 0.0f); }

TEST(an_id_map_agrees_with_a_standard_one) {
  std::vector<std::string> texts{"", "01", std::string("1\0", 2), std::string(kMaxIdBytes, 'x')};
  for (int i = 0; i < 60; ++i) texts.push_back(std::to_string(i));
  std::vector<Id> ids{INT64_MIN, INT64_MAX, -1, -2};
  for (int64_t i = 1; i < 60; ++i) ids.insert(ids.end(), {Id(i - 1), Id(i << 40)});
  for (const std::string& text : texts) ids.insert(ids.end(), {Id(text), Id(Id(text).number)});  // the same hash

  IdMap map;
  std::map<size_t, uint32_t> expected;
  std::set<uint32_t> free;
  for (uint32_t index = 0; index < ids.size(); ++index) free.insert(index);
  Random random(1);
  for (int round = 0; round < 20000; ++round) {
    const size_t i = random.below(ids.size());
    if (const auto known = expected.find(i); known == expected.end()) {
      CHECK(map.find(ids[i]) == IdMap::kMissing);
      CHECK((expected[i] = map.add(ids[i])) == *free.begin());
      free.erase(free.begin());
    } else {
      CHECK(map.find(ids[i]) == known->second && map[known->second] == ids[i]);
      map.remove(known->second);
      free.insert(known->second);
      expected.erase(known);
    }
    CHECK(map.size() == expected.size());
  }
}

TEST(few_items_are_mistaken_for_visited_and_none_for_new) {
  Random random(3);
  for (const size_t n_items : {700, 7000, 30'000'000}) {
    size_t new_ones = 0, mistakes = 0;
    for (uint64_t salt = 0; salt < 50; ++salt) {
      Visited visited;
      visited.reset(112, salt);
      std::set<std::pair<Slot, size_t>> expected;
      for (int i = 0; i < 400; ++i) {
        const auto slot = static_cast<Slot>(random.below(n_items));
        const size_t taste = random.below(3);
        Slot fresh;
        const bool is_new = expected.emplace(slot, taste).second;
        const bool seems_new = visited.add_new({&slot, 1}, static_cast<uint32_t>(taste), &fresh);
        CHECK((is_new || !seems_new) && visited.tastes(slot) >> taste & 1);
        new_ones += is_new;
        mistakes += is_new != seems_new;
      }
    }
    CHECK(mistakes < new_ones / 50);
  }
}

TEST(the_quick_exponential_and_logarithm_agree_with_the_librarys) {
  CHECK(odds(0) == 1 && log_of(1) == 0 && odds(kBarred) == odds(-30) && odds(1e30f) == odds(20));
  for (float logit = -30; logit <= 20; logit += 0.0137f) {
    CHECK(std::fabs(odds(logit) / std::exp(logit) - 1) < 2e-5f);
    CHECK(std::fabs(log_of(std::exp(logit)) - logit) < 2e-5f);
  }
}

TEST(the_checksum_is_crc32_in_any_pieces) {
  CHECK(checksum(0, "123456789", 9) == 0xcbf43926);
  const auto bytes = Random(2).integers<uint8_t>(100, 0, 255);
  uint32_t crc = ~0u;
  for (size_t n = 1; n <= bytes.size(); ++n) {
    crc ^= bytes[n - 1];
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    CHECK(checksum(checksum(0, bytes.data(), n / 3), &bytes[n / 3], n - n / 3) == ~crc);
  }
}

template <class T>
std::string written(T value) {
  std::ostringstream out;
  Archive archive(out);
  archive(value);
  archive.finish();
  return out.str();
}

template <class T>
T read(const std::string& bytes) {
  std::istringstream in(bytes);
  Archive archive(in);
  T value;
  archive(value);
  archive.finish();
  return value;
}

TEST(an_archive_returns_its_values_and_notices_every_cut_and_flip) {
  const std::vector<Tags> values{{"a", ""}, {}, {"longer than a short string's own buffer"}};
  const std::string bytes = written(values);
  CHECK(read<std::vector<Tags>>(bytes) == values);
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] ^= 1;
    CHECK(refuses("damaged", [&] { read<std::vector<Tags>>(flipped); }));
    CHECK(refuses("damaged", [&] { read<std::vector<Tags>>(bytes.substr(0, at)); }));
  }
}

TEST(a_length_cannot_allocate_more_than_the_file_holds) {
  for (const uint64_t length : {uint64_t{1}, uint64_t{1} << 40, uint64_t{1} << 62, ~uint64_t{0}}) {
    CHECK(refuses("damaged", [&] { read<std::vector<float>>(written(length)); }));
    CHECK(refuses("damaged", [&] { read<Tags>(written(length)); }));
  }
}

TEST(a_projection_keeps_angles_and_can_be_undone) {
  for (const size_t dimension : {1, 3, 97, 128, 129, 385, 8192}) {
    const World world(2, dimension);
    const Matrix rows = world.rows(0, 2);
    const Projection projection(world.rows(0, 0));  // no items, so no centre
    std::vector<float> first(projection.width()), second(projection.width());
    projection.apply(rows[0], first);
    projection.apply(rows[1], second);
    CHECK(std::fabs(dot(first, first.data()) - 1) < 1e-4);
    CHECK(std::fabs(dot(first, second.data()) - dot({rows[0], dimension}, rows[1])) < 1e-4);
    CHECK(dot(projection.restore(first), rows[0]) > 0.9999);
  }
}

TEST(codes_give_cosines_closely_and_signs_estimate_them_even_for_sparse_vectors) {
  constexpr size_t kItems = 300, kDimension = 384;
  World world(kItems, kDimension);
  for (size_t item = 1; item < kItems; item += 2) {
    std::fill_n(&world.vectors[item * kDimension], kDimension, 0.0f);
    world.vectors[item * kDimension + item] = 1;
  }
  const Matrix rows = world.rows(0, kItems);
  const Projection projection(world.rows(0, 0));
  Codes codes(projection.width());
  codes.resize(kItems);
  std::vector<float> buffer(codes.width());
  for (Slot slot = 0; slot < kItems; ++slot) {
    CHECK(!codes.live(slot));
    projection.apply(rows[slot], buffer);
    codes.set(slot, buffer);
  }
  std::vector<int16_t> query(codes.width());
  for (const Slot item : {0, 1}) {
    codes.as_query(item, query.data());
    const CoarseQuery coarse(query.data(), codes.width(), 1);
    double squares = 0;
    for (Slot slot = 0; slot < kItems; ++slot) {
      const float cosine = dot({rows[item], kDimension}, rows[slot]);
      CHECK(std::fabs(codes.cosine(query.data(), slot) - cosine) < 0.005);
      int32_t sum;
      codes.sign_sums(coarse, {&slot, 1}, &sum);
      squares += std::pow(coarse.slope() * static_cast<float>(sum) + coarse.offset() - cosine, 2);
    }
    CHECK(squares / kItems < 1.5 * coarse.variance());
  }
}

}  // namespace
}  // namespace pyrec::test
