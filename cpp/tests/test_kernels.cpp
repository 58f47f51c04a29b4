// Every set of kernels that this CPU runs, against naive loops. Buffers have exact sizes, for the address sanitizer.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "check.h"
#include "index/sign_blocks.h"
#include "random.h"
#include "simd/kernels.h"

namespace pyrec::test {
namespace {

constexpr size_t kWidths[] = {128, 256, 384, 512, 640, 768, 1536, kMaxDimension};
constexpr size_t kLengths[] = {1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 97, 160, 385, kMaxRanked};

std::vector<Kernels> all_sets() {
  std::vector<Kernels> sets;
  for (const Kernels* const* set = available_kernels(); *set; ++set) sets.push_back(**set);
  return sets;
}

double length_of(const auto& values) {
  double square = 0;
  for (const double value : values) square += value * value;
  return std::sqrt(square);
}

std::vector<int16_t> unit_query(size_t width, Random& random) {
  const std::vector<float> values = random.floats(width);
  const double scale = (kUnit - 1) / length_of(values);
  std::vector<int16_t> query;
  for (const float value : values) query.push_back(static_cast<int16_t>(value * scale));
  return query;
}

// Sixteenths, which the ranking kernels tell apart, with many ties and some barred.
std::vector<float> coarse_scores(size_t n, Random& random) {
  std::vector<float> scores(n);
  for (float& score : scores) score = random.below(10) ? static_cast<float>(random.between(-400, 400)) / 16 : kBarred;
  return scores;
}

TEST(the_best_set_is_chosen_and_the_last_is_portable) {
  const char* forced = std::getenv("PYREC_SIMD");
  CHECK(kernels().name == std::string(forced && *forced ? forced : all_sets().front().name));
  CHECK(all_sets().back().name == std::string("portable"));
}

TEST(faded_logs_are_close_and_alike_in_every_set) {
  Random random(9);
  std::vector<float> counts(160), ages(160), first;
  for (size_t i = 32; i < counts.size(); ++i)
    counts[i] = std::exp(12 * random.uniform()), ages[i] = i % 4 ? std::exp(10 * random.uniform()) : 0;
  for (const Kernels& set : all_sets()) {
    std::vector<float> faded = counts, unfaded = counts;
    set.faded_logs(faded.data(), ages.data(), faded.size(), 3, 0.01f);
    set.faded_logs(unfaded.data(), nullptr, faded.size(), 3, 0);
    for (size_t i = 0; i < counts.size(); ++i) {
      CHECK(std::fabs(faded[i] - std::log1p(3 * counts[i] * std::exp2(-0.01 * ages[i]))) < 1e-3);
      CHECK(std::fabs(unfaded[i] - std::log1p(3 * counts[i])) < 1e-3 && (counts[i] > 0 || faded[i] == 0));
    }
    if (first.empty()) first = faded;
    CHECK(faded == first);
  }
}

TEST(forward_gives_a_plain_network_to_the_bit) {
  Random random(10);
  for (const auto& [stride, count] : {std::pair<size_t, size_t>{16, 0}, {16, 1}, {48, 7}, {272, 64}}) {
    std::vector<float> values = random.floats(count * stride, 4), expected(stride), expected_hidden(kHidden * stride);
    const std::vector<float> linear = random.floats(count), weights = random.floats(count * kHidden),
                             biases = random.floats(kHidden), outputs = random.floats(kHidden);
    const Columns inputs{values.data(), stride, count};
    for (size_t row = 0; row < stride; ++row) {
      for (size_t k = 0; k < count; ++k) expected[row] += linear[k] * inputs[k][row];
      for (size_t unit = 0; unit < kHidden; ++unit) {
        float sum = biases[unit];
        for (size_t k = 0; k < count; ++k) sum += weights[k * kHidden + unit] * inputs[k][row];
        expected_hidden[unit * stride + row] = std::max(sum, 0.0f);
        expected[row] += outputs[unit] * std::max(sum, 0.0f);
      }
    }
    const Layers layers{linear.data(), weights.data(), biases.data(), outputs.data()};
    for (const Kernels& set : all_sets()) {
      std::vector<float> sums(stride, NAN), alone(stride, NAN), hidden(kHidden * stride, NAN);
      set.forward(inputs, layers, sums.data(), hidden.data());
      set.forward(inputs, layers, alone.data(), nullptr);
      CHECK(sums == expected && alone == expected && hidden == expected_hidden);
    }
  }
}

TEST(backward_adds_the_gradients_of_the_chosen_rows_to_the_bit) {
  constexpr int kStride = 48;
  Random random(12);
  for (const size_t count : {1, 7, 64}) {
    for (const size_t n : {0, 1, 5, 97}) {
      std::vector<float> values = random.floats(count * kStride, 4);
      const Columns inputs{values.data(), kStride, count};
      const auto rows = random.integers<uint32_t>(n, 0, kStride - 1);
      const std::vector<float> deltas = random.floats(n * kHidden), before = random.floats(count * kHidden);
      std::vector<float> expected = before;
      for (size_t at = 0; at < expected.size(); ++at)
        for (size_t i = 0; i < n; ++i)
          expected[at] += inputs[at / kHidden][rows[i]] * deltas[i * kHidden + at % kHidden];
      for (const Kernels& set : all_sets()) {
        std::vector<float> gradients = before;
        set.backward(inputs, rows.data(), deltas.data(), n, gradients.data());
        CHECK(gradients == expected);
      }
    }
  }
}

TEST(scanned_signs_give_the_sums_of_gathered_ones) {
  Random random(11);
  for (const size_t width : kWidths) {
    for (const size_t n : {1, 16, 17, 50}) {
      const std::vector<int16_t> vector = unit_query(width, random);
      const ScanQuery query(vector.data(), width);
      const auto rows = random.integers<uint8_t>(n * width / 8, 0, 255);
      const size_t padded = (n + kScanned - 1) / kScanned * kScanned;
      std::vector<uint8_t> columns(padded * width / 8);
      std::vector<int32_t> expected(n), sums(padded);
      for (size_t i = 0; i < n; ++i) {
        for (size_t byte = 0; byte < width / 8; ++byte)
          columns[(i / 16 * width / 8 + byte) * 16 + i % 8 * 2 + i % 16 / 8] = rows[i * width / 8 + byte];
        for (size_t d = 0; d < width; ++d)
          expected[i] += query.levels()[d] * (rows[i * width / 8 + d / 128 * 16 + d % 16] >> d % 128 / 16 & 1);
      }
      for (const Kernels& set : all_sets()) {
        set.scan(query.tables(), {columns.data(), n, width}, sums.data());
        CHECK(std::equal(expected.begin(), expected.end(), sums.begin()));
      }
    }
  }
}

TEST(dot_is_exact) {
  Random random(1);
  for (const size_t width : kWidths) {
    std::vector<int16_t> spike(width), flat(width, static_cast<int16_t>(kUnit / std::sqrt(width)));
    spike.back() = -32767;
    for (const auto& query : {unit_query(width, random), spike, flat}) {
      for (const auto& [least, most] : {std::pair{-127, 127}, {127, 127}, {-127, -127}}) {
        const auto code = random.integers<int8_t>(width, least, most);
        const int64_t expected = std::inner_product(query.begin(), query.end(), code.begin(), int64_t{0});
        for (const Kernels& set : all_sets()) CHECK(set.dot(query.data(), code.data(), width) == expected);
      }
    }
  }
}

TEST(dots_are_exact_for_any_number_of_queries) {
  constexpr int kRows = 9;
  Random random(8);
  for (const size_t width : kWidths) {
    const auto codes = random.integers<int8_t>(kRows * width, -127, 127);
    std::vector<int16_t> queries;
    for (size_t count = 1; count <= kMaxTastes; ++count) {
      std::ranges::copy(unit_query(width, random), std::back_inserter(queries));
      const auto slots = random.integers<uint32_t>(2 * count - 2 + width % 3, 0, kRows - 1);
      for (const Kernels& set : all_sets()) {
        const auto products = std::make_unique<Products[]>(slots.size());
        set.dots({queries.data(), count, width}, codes.data(), slots.data(), slots.size(), products.get());
        for (size_t i = 0; i < slots.size(); ++i) {
          const int8_t* code = &codes[slots[i] * width];
          for (size_t q = 0; q < count; ++q)
            CHECK(products[i][q] == std::inner_product(code, code + width, &queries[q * width], int64_t{0}));
        }
      }
    }
  }
}

void check_sign_sums(const std::vector<int8_t>& levels, SignTable table, const std::vector<uint32_t>& slots) {
  std::vector<int32_t> expected(slots.size());
  for (size_t row = 0; row < slots.size(); ++row)
    for (size_t i = 0; i < table.width; ++i)
      if (table.rows[slots[row] * table.stride + i / 128 * 16 + i % 16] >> (i % 128 / 16) & 1)
        expected[row] += levels[i];
  for (const Kernels& set : all_sets()) {
    std::vector<int32_t> sums(slots.size(), 12345);
    set.sign_sums(levels.data(), table, slots.data(), slots.size(), sums.data());
    CHECK(sums == expected);
  }
}

TEST(sign_sums_are_exact_even_at_the_extremes) {
  constexpr int kRows = 9;
  Random random(2);
  for (const size_t width : kWidths) {
    const size_t stride = (width / 8 + 8 + 63) / 64 * 64;
    auto rows = random.integers<uint8_t>(kRows * stride, 0, 255);
    std::fill_n(&rows[0], stride, 255);
    std::fill_n(&rows[stride], stride, 0);
    for (const auto& [least, most] :
         {std::pair{-kMaxLevel, kMaxLevel}, {kMaxLevel, kMaxLevel}, {-kMaxLevel, -kMaxLevel}})
      for (const size_t n : {0, 1, 2, 3, 5, 16, 25, 97})
        check_sign_sums(random.integers<int8_t>(width, least, most), {rows.data(), stride, width},
                        random.integers<uint32_t>(n, 0, kRows - 1));
  }
}

TEST(coarsen_rounds_and_clips) {
  Random random(3);
  for (const size_t width : kWidths) {
    for (const int16_t scale : {1, 7, 53, 32767}) {
      const auto values = random.integers<int16_t>(width, -32767, 32767);
      std::vector<int8_t> expected;
      for (const int16_t value : values)
        expected.push_back(
            static_cast<int8_t>(std::clamp<double>(std::floor(value * scale / 32768.0 + 0.5), -kMaxLevel, kMaxLevel)));
      for (const Kernels& set : all_sets()) {
        std::vector<int8_t> levels(width);
        CHECK(set.coarsen(values.data(), width, scale, levels.data()) ==
              std::accumulate(expected.begin(), expected.end(), 0));
        CHECK(levels == expected);
      }
    }
  }
}

TEST(move_follows_its_formula_with_the_same_bits_in_every_set) {
  Random random(4);
  for (const size_t width : kWidths) {
    for (const size_t n : {1, 2, 5, 33}) {
      const auto before = unit_query(width, random);
      const auto codes = random.integers<int8_t>(n * width, -127, 127);
      const auto weights = random.floats(n, 0.002f / std::sqrt(static_cast<float>(width)));
      std::vector<const int8_t*> rows;
      std::vector<double> moved(before.begin(), before.end());
      for (size_t row = 0; row < n; ++row) {
        rows.push_back(&codes[row * width]);
        for (size_t i = 0; i < width; ++i) moved[i] += double{kUnit} * weights[row] * rows[row][i];
      }
      std::vector<int16_t> reference = before;
      kPortableKernels.move(reference.data(), rows.data(), weights.data(), n, width);
      const double scale = kUnit / length_of(moved);
      for (size_t i = 0; i < width; ++i) CHECK(std::fabs(reference[i] - moved[i] * scale) <= 1.5);

      for (const Kernels& set : all_sets()) {
        std::vector<int16_t> query = before;
        set.move(query.data(), rows.data(), weights.data(), n, width);
        CHECK(query == reference);
      }
    }
  }
}

TEST(move_keeps_a_query_that_the_step_cancels_and_can_reverse_one) {
  for (const Kernels& set : all_sets()) {
    std::vector<int16_t> query(kBlock);
    std::vector<int8_t> code(kBlock);
    query[5] = 32767;
    code[5] = 1;
    const int8_t* row = code.data();
    const float cancel = -1, reverse = -2;
    set.move(query.data(), &row, &cancel, 1, kBlock);
    CHECK(query[5] == 32767);
    set.move(query.data(), &row, &reverse, 1, kBlock);
    CHECK(query[5] < -32760);
  }
}

TEST(catch_up_gives_the_saturated_change_and_the_same_length_in_every_set) {
  Random random(13);
  for (const size_t width : kWidths) {
    for (const float ratio : {0.0f, 0.7f, 1.0f, 4.0f}) {
      std::vector<int16_t> query = unit_query(width, random), earlier = unit_query(width, random), expected;
      query[0] = earlier[1] = 32767, query[1] = earlier[0] = -32767;
      for (size_t i = 0; i < width; ++i)
        expected.push_back(
            static_cast<int16_t>(std::clamp(query[i] - std::nearbyint(ratio * earlier[i]), -32767.0f, 32767.0f)));
      std::vector<float> lengths;
      for (const Kernels& set : all_sets()) {
        std::vector<int16_t> before = earlier, change(width);
        lengths.push_back(set.catch_up(query.data(), before.data(), ratio, width, change.data()));
        CHECK(before == query && change == expected && lengths.back() == lengths[0]);
        CHECK(std::fabs(lengths.back() - length_of(expected) / kUnit) < 1e-4);
        CHECK(set.catch_up(query.data(), before.data(), 1, width, change.data()) == 0);
      }
    }
  }
}

TEST(find_gives_each_index_or_the_length) {
  for (const Kernels& set : all_sets()) {
    CHECK(set.find(nullptr, 0, 0) == 0);
    for (const size_t n : kLengths) {
      std::vector<uint32_t> values(n);
      for (uint32_t i = 0; i < n; ++i) values[i] = 3 * i + 1;
      for (size_t i = n % 7; i < n; i += 1 + n / 200) CHECK(set.find(values.data(), n, values[i]) == i);
      CHECK(set.find(values.data(), n, 1) == 0 && set.find(values.data(), n, values.back()) == n - 1);
      CHECK(set.find(values.data(), n, 0) == n);
    }
  }
}

TEST(matching_lists_the_bytes_with_a_value) {
  Random random(7);
  for (const size_t n : kLengths) {
    const auto bytes = random.integers<uint8_t>(n, 0, 255);
    std::vector<uint32_t> expected;
    for (uint32_t i = 0; i < n; ++i)
      if (bytes[i] % 8 == 5) expected.push_back(i);
    for (const Kernels& set : all_sets()) {
      std::vector<uint32_t> indices(n + kSpare);
      indices.resize(set.matching(bytes.data(), n, 7, 5, indices.data()));
      CHECK(indices == expected);
    }
  }
}

TEST(largest_and_smallest_agree_with_a_sort) {
  Random random(5);
  for (const size_t n : kLengths) {
    const std::vector<float> scores = coarse_scores(n, random);
    std::vector<uint32_t> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](uint32_t i) { return scores[i]; });
    for (const Kernels& set : all_sets()) {
      for (const size_t m : {size_t{0}, size_t{1}, std::min<size_t>(n, 5), n}) {
        std::vector<uint32_t> indices(m);
        set.largest(scores.data(), n, m, indices.data());
        CHECK(std::equal(indices.begin(), indices.end(), order.begin()));
      }
      const size_t least = set.smallest(scores.data(), n);
      CHECK(least == kPortableKernels.smallest(scores.data(), n) && scores[least] == scores[order.back()]);
    }
  }
}

TEST(trailing_lists_the_smallest_even_among_ties) {
  Random random(9);
  for (const size_t n : kLengths) {
    for (const auto& scores : {coarse_scores(n, random), std::vector<float>(n, 1), std::vector<float>(n, 1e9f)}) {
      std::vector<uint32_t> order(n);
      std::iota(order.rbegin(), order.rend(), 0);
      std::ranges::stable_sort(order, {}, [&](uint32_t i) { return scores[i]; });
      for (const auto& [fewest, most] : {std::pair<size_t, size_t>{1, 1}, {n / 3 + 1, n / 2 + 1}, {1, n}, {n, n}}) {
        std::vector<uint32_t> indices(n + kSpare);
        const size_t count = kPortableKernels.trailing(scores.data(), n, fewest, most, indices.data());
        CHECK(count >= fewest && count <= most);
        std::vector<uint32_t> expected(order.begin(), order.begin() + static_cast<ptrdiff_t>(count));
        std::ranges::sort(expected);
        for (const Kernels& set : all_sets()) {
          CHECK(set.trailing(scores.data(), n, fewest, most, indices.data()) == count);
          CHECK(std::equal(expected.begin(), expected.end(), indices.begin()));
        }
      }
    }
  }
}

TEST(above_lists_the_cosines_that_pass_the_bar) {
  constexpr Residual kResidual{0.3f, 1.02f, 0.002f, -0.1f};
  Random random(7);
  for (const size_t n : kLengths) {
    std::vector<int32_t> sums(n);
    std::vector<float> along(n), expected(n);
    std::vector<uint32_t> passing;
    for (uint32_t i = 0; i < n; ++i) {
      sums[i] = static_cast<int32_t>(random.below(200)) - 100, along[i] = static_cast<float>(random.below(100)) / 100;
      expected[i] =
          along[i] * 0.3f + std::sqrt(1.02f - along[i] * along[i]) * (0.002f * static_cast<float>(sums[i]) + -0.1f);
      if (expected[i] > 0.05f) passing.push_back(i);
    }
    for (const Kernels& set : all_sets()) {
      std::vector<float> cosines(n + kSpare);
      std::vector<uint32_t> indices(n + kSpare);
      indices.resize(set.above(sums.data(), along.data(), n, kResidual, 0.05f, cosines.data(), indices.data()));
      CHECK(indices == passing && std::equal(expected.begin(), expected.end(), cosines.begin()));
    }
  }
}

TEST(contenders_are_those_that_may_pass_the_bar) {
  constexpr float kReach = 1.5f, kBar = 0.01f;
  Random random(6);
  for (const size_t n : kLengths) {
    const std::vector<float> scores = coarse_scores(n, random);
    std::vector<float> variances;
    std::vector<uint32_t> expected;
    for (uint32_t i = 0; i < n; ++i) {
      const auto deviation = static_cast<float>(random.below(8));
      variances.push_back(deviation * deviation);
      if (deviation > 0 && scores[i] + kReach * deviation > kBar) expected.push_back(i);
    }
    for (const Kernels& set : all_sets()) {
      std::vector<uint32_t> indices(n + kSpare);
      indices.resize(set.contenders(scores.data(), variances.data(), n, kReach, kBar, indices.data()));
      CHECK(indices == expected);
    }
  }
}

}  // namespace
}  // namespace pyrec::test
