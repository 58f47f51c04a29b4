#include "index/ids.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace pyrec {

Id::Id(std::string_view value) : is_text(true), text(value) {
  uint64_t state = value.size();
  for (size_t at = 0; at < value.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, value.data() + at, std::min<size_t>(8, value.size() - at));
    state = mix(state) ^ word;
  }
  number = static_cast<int64_t>(mix(state) | 1ull << 63);
}

std::string Id::quoted() const { return is_text ? std::string(1, '\'').append(text) + '\'' : std::to_string(number); }

size_t IdMap::cell_of(const Id& id) const {
  const size_t mask = cells_.size() - 1;
  size_t cell = id.hash() & mask;
  while (cells_[cell] != kMissing && (*this)[cells_[cell]] != id) cell = (cell + 1) & mask;
  return cell;
}

uint32_t IdMap::find_hash(uint64_t hash) const {
  if (cells_.empty()) return kMissing;
  const size_t mask = cells_.size() - 1;
  size_t cell = hash & mask;
  while (cells_[cell] != kMissing && (*this)[cells_[cell]].hash() != hash) cell = (cell + 1) & mask;
  return cells_[cell];
}

// Returns whether the ids are distinct.
bool IdMap::rehash(size_t room) {
  cells_ = Array<uint32_t>(std::bit_ceil(2 * room + 2), kMissing);
  for (uint32_t index = 0; index < extent(); ++index) {
    if (!in_use(index)) continue;
    uint32_t& cell = cells_[cell_of((*this)[index])];
    if (cell != kMissing) return false;
    cell = index;
  }
  return true;
}

uint32_t IdMap::add(const Id& id) {
  if (2 * size() + 2 > cells_.size()) rehash(size() + 1);
  auto index = static_cast<uint32_t>(extent());
  if (free_.empty()) {
    numbers_.push_back(-1);
    kinds_.push_back(kFree);
    ++strays_;
  } else {
    std::ranges::pop_heap(free_, std::greater{});
    index = free_.back();
    free_.pop_back();
  }
  numbers_[index] = id.number;
  strays_ -= id.number == index;
  kinds_[index] = id.is_text ? kText : kNumber;
  if (id.is_text) {
    if (texts_.size() <= index) texts_.resize(index + 1);
    texts_[index] = id.text;
    ++text_count_;
  }
  return cells_[cell_of(id)] = index;
}

void IdMap::remove(uint32_t index) {
  // Later entries of the run are placed again, so that no lookup stops at the gap.
  const size_t mask = cells_.size() - 1;
  size_t cell = cell_of((*this)[index]);
  cells_[cell] = kMissing;
  while (cells_[cell = (cell + 1) & mask] != kMissing) {
    const uint32_t moved = cells_[cell];
    cells_[cell] = kMissing;
    cells_[cell_of((*this)[moved])] = moved;
  }
  if (kinds_[index] == kText) {
    std::string().swap(texts_[index]);
    --text_count_;
  }
  strays_ += numbers_[index] == index;
  numbers_[index] = -1;
  kinds_[index] = kFree;
  free_.push_back(index);
  std::ranges::push_heap(free_, std::greater{});
}

void IdMap::transfer(Archive& archive) {
  archive(numbers_, kinds_, texts_);
  if (!archive.reading()) return;
  archive.require(kinds_.size() == extent() && extent() <= kMaxItems, "the ids do not fit together");
  for (uint32_t index = 0; index < extent(); ++index) {
    strays_ += numbers_[index] != index;
    if (kinds_[index] == kText) {
      archive.require(index < texts_.size() && numbers_[index] == Id(texts_[index]).number, "a text id is wrong");
      ++text_count_;
    } else if (kinds_[index] == kFree) {
      archive.require(numbers_[index] == -1, "a free slot has an id");
      free_.push_back(index);  // ascending, so a heap
    } else {
      archive.require(kinds_[index] == kNumber, "an id has an unknown type");
    }
  }
  archive.require(rehash(size()), "an id occurs twice");
}

}  // namespace pyrec
