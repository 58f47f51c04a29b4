#include "index/labels.h"

#include <algorithm>

#include "index/ids.h"

namespace pyrec {
namespace {

// A tag that one item in so many has gets a bit for every item, and keeps them until it is much rarer.
constexpr size_t kCommon = 64, kRare = 256;

TagKeys keys_of(const Tags& tags) {
  TagKeys keys{};
  for (size_t i = 0; i < std::min(tags.size(), keys.size()); ++i)
    keys[i] = static_cast<TagKey>(1 + (Id(tags[i]).hash() >> 8) % 65535);
  return keys;
}

}  // namespace

void NewLabels::check(size_t n_items) const {
  for (const auto& [name, size] : {std::pair{"tags", tags.size()}, {"times", times.size()}})
    if (size && size != n_items)
      throw BadInput("there are " + std::to_string(size) + " " + name + " for " + std::to_string(n_items) + " items");
  for (size_t row = 0; row < tags.size(); ++row) {
    if (tags[row].size() > kMaxTagsPerItem ||
        std::ranges::any_of(tags[row], [](const std::string& tag) { return tag.size() > kMaxIdBytes; }))
      throw BadInput("row " + std::to_string(row) + " of the tags is past the limit of " +
                     std::to_string(kMaxTagsPerItem) + " tags of " + std::to_string(kMaxIdBytes) + " bytes");
  }
  for (size_t row = 0; row < times.size(); ++row)
    if (std::isinf(times[row])) throw BadInput("row " + std::to_string(row) + " of the times is infinite");
}

void TaggedItems::set_bit(Slot slot) {
  bits_.resize(std::max<size_t>(bits_.size(), slot / 64 + 1));
  bits_[slot / 64] |= uint64_t{1} << slot % 64;
}

void TaggedItems::add(Slot slot, size_t extent) {
  slots_.insert(std::ranges::lower_bound(slots_, slot), slot);
  if (slots_.size() * kRare < extent) {
    bits_ = std::vector<uint64_t>();
  } else if (has_bits()) {
    set_bit(slot);
  } else if (slots_.size() * kCommon >= extent) {
    for (const Slot each : slots_) set_bit(each);
  }
}

void TaggedItems::remove(Slot slot) {
  slots_.erase(std::ranges::lower_bound(slots_, slot));
  if (has_bits()) bits_[slot / 64] &= ~(uint64_t{1} << slot % 64);
}

Labels::Labels(const NewLabels& rows) : times_(rows.times.begin(), rows.times.end()) {
  tags_.reserve(rows.tags.size());
  hints_.reserve(rows.tags.size());
  keys_.reserve(rows.tags.size());
  for (Slot slot = 0; slot < rows.tags.size(); ++slot) set_tags(slot, rows.tags[slot]);
  sort_by_time();
}

uint64_t Labels::hint_of(const std::string& tag) { return uint64_t{1} << Id(tag).hash() % 64; }

void Labels::set_tags(Slot slot, Tags tags) {
  if (slot >= tags_.size()) {
    if (tags.empty()) return;
    hints_.resize(slot + 1);
    keys_.resize(slot + 1);
    tags_.resize(slot + 1);
  }
  for (const std::string& tag : tags_[slot]) {
    const auto entry = tagged_.find(tag);
    entry->second.remove(slot);
    if (entry->second.slots().empty()) tagged_.erase(entry);
  }
  std::ranges::sort(tags);
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  hints_[slot] = 0;
  for (const std::string& tag : tags) {
    hints_[slot] |= hint_of(tag);
    tagged_[tag].add(slot, tags_.size());
  }
  keys_[slot] = keys_of(tags);
  tags_[slot] = std::move(tags);
}

void Labels::set_time(Slot slot, double time) {
  if (slot >= times_.size()) {
    if (std::isnan(time)) return;
    times_.resize(slot + 1, NAN);
  }
  if (!std::isnan(times_[slot])) forget_time(slot);
  times_[slot] = time;
  if (!std::isnan(time)) by_time_.insert(place_in_time(slot), slot);
}

Array<Slot>::iterator Labels::place_in_time(Slot slot) {
  return by_time_.end() - (dated().end() - std::ranges::lower_bound(dated(), time_order()(slot), {}, time_order()));
}

void Labels::forget_time(Slot slot) {
  const auto place = place_in_time(slot), first = by_time_.begin() + static_cast<ptrdiff_t>(first_dated_);
  if (by_time_.end() - place < place - first) return void(by_time_.erase(place));
  std::move_backward(first, place, place + 1);
  if (++first_dated_ < by_time_.size() / 4) return;
  by_time_.erase(by_time_.begin(), first + 1);
  first_dated_ = 0;
}

void Labels::sort_by_time() {
  by_time_.reserve(times_.size());
  for (Slot slot = 0; slot < times_.size(); ++slot)
    if (!std::isnan(times_[slot])) by_time_.push_back(slot);
  if (!std::ranges::is_sorted(by_time_, {}, time_order())) std::ranges::sort(by_time_, {}, time_order());
}

const TaggedItems* Labels::tagged(const std::string& tag) const {
  const auto entry = tagged_.find(tag);
  return entry == tagged_.end() ? nullptr : &entry->second;
}

std::span<const Slot> Labels::since(double time) const {
  return {std::ranges::lower_bound(dated(), time, {}, [this](Slot slot) { return times_[slot]; }), dated().end()};
}

std::span<const Slot> Labels::between(double after, double until) const {
  if (after >= std::min(until, latest_time())) return {};
  const auto past = [this](double time) {
    return std::ranges::upper_bound(dated(), time, {}, [this](Slot slot) { return times_[slot]; });
  };
  return {past(after), past(until)};
}

void Labels::transfer(Archive& archive) {
  if (!archive.reading()) return archive(tags_, times_);
  NewLabels rows;
  archive(rows.tags, rows.times);
  *this = Labels(rows);
}

}  // namespace pyrec
