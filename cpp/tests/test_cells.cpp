// The cells, against exact cosines, as items come and go.
#include <cmath>

#include "check.h"
#include "index/cells.h"
#include "index/projection.h"
#include "random.h"

namespace pyrec::test {
namespace {

constexpr size_t kWidth = 256, kItems = 900;

void draw_item(Codes& codes, Slot slot, size_t subject, Random& random) {
  std::vector<float> vector = random.floats(kWidth);
  const std::vector<float> shared = Random(subject).floats(kWidth);
  for (size_t i = 0; i < kWidth; ++i) vector[i] += shared[i];
  normalise(vector);
  codes.set(slot, vector);
}

// Every live item is in one cell, and the errors of its estimates are as large as they claim.
void check(const Cells& cells, const Codes& codes, Slot item) {
  int16_t vector[kWidth];
  codes.as_query(item, vector);
  const ScanQuery query(vector, kWidth);
  std::vector<int> times_met(codes.size());
  double squares = 0, n = 0;
  for (const Cells::Prospect& prospect : cells.prospects(query, 0.5f, cells.size())) {
    const auto members = cells.members(prospect.cell);
    if (members.empty()) continue;
    CHECK(members.size() <= 200);
    std::vector<float> cosines(members.size() + kSpare), higher(cosines);
    std::vector<uint32_t> places(cosines.size());
    cells.bound(query, prospect, 0, members.size(), 0, 2, cosines.data(), places.data());
    places.resize(cells.bound(query, prospect, 0, members.size(), 1, 0.1f, higher.data(), places.data()));
    for (size_t i = 0; i < members.size(); ++i, ++n) {
      ++times_met[members[i]];
      squares += std::pow((cosines[i] - codes.cosine(vector, members[i])) / (higher[i] - cosines[i]), 2);
      CHECK(std::ranges::count(places, i) == (higher[i] > 0.1f));
    }
  }
  for (Slot slot = 0; slot < codes.size(); ++slot) CHECK(times_met[slot] == codes.live(slot));
  std::vector<int> times_listed(cells.size());
  for (const Cells::Parts parts : {Cells::Parts{2, 1}, {3, 3}, {6, 4}})
    for (const Cells::Prospect& prospect : cells.prospects(query, 0.5f, cells.size(), parts))
      ++times_listed[prospect.cell];
  CHECK(times_listed == std::vector<int>(cells.size(), 1));
  CHECK(squares / n > 0.6 && squares / n < 1.4);
}

TEST(cells_follow_a_catalogue_whose_subjects_all_change) {
  Random random(1);
  Codes codes(kWidth);
  codes.resize(kItems);
  for (Slot slot = 0; slot < kItems; ++slot) draw_item(codes, slot, 100 + slot % 9, random);
  Cells cells(codes, 2);
  check(cells, codes, 0);
  for (Slot slot = 0; slot < kItems; ++slot) {
    codes.erase(slot);
    cells.remove(codes, slot);
    if (slot % 3 == 0) continue;
    draw_item(codes, slot, 200 + slot % 2, random);
    cells.insert(codes, slot);
  }
  check(cells, codes, 1);
}

TEST(copies_of_one_item_make_no_huge_cell) {
  Codes codes(kWidth);
  codes.resize(kItems);
  for (Slot slot = 0; slot < kItems; ++slot) {
    Random random(slot % 8 ? 0 : slot);
    draw_item(codes, slot, 100, random);
  }
  const Cells cells(codes, 1);
  for (size_t cell = 0; cell < cells.size(); ++cell) CHECK(cells.members(cell).size() <= 200);
}

TEST(cells_grow_from_nothing) {
  Random random(2);
  Codes codes(kWidth);
  Cells cells(codes, 1);
  for (Slot slot = 0; slot < kItems; ++slot) {
    codes.resize(slot + 1);
    draw_item(codes, slot, 100 + slot % 9, random);
    cells.insert(codes, slot);
  }
  check(cells, codes, 5);
}

}  // namespace
}  // namespace pyrec::test
