#include "index/labels.h"

#include <algorithm>

#include "index/ids.h"

namespace pyrec {
namespace {

uint64_t hint_of(const Tags& tags) {
  uint64_t hint = 0;
  for (const std::string& tag : tags) hint |= 1ull << Id(tag).hash() % 64;
  return hint;
}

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

Labels::Test::Test(const Labels& labels, const Filter& filter)
    : labels_(labels), filter_(filter), sorted_(filter.any_of.value_or(Tags{})), hint_(hint_of(sorted_)) {
  std::ranges::sort(sorted_);
}

bool Labels::Test::has_tag(Slot slot) const {
  return std::ranges::any_of(labels_.tags(slot),
                             [this](auto& tag) { return std::ranges::binary_search(sorted_, tag); });
}

void Labels::set_tags(Slot slot, Tags tags) {
  if (slot >= tags_.size()) {
    if (tags.empty()) return;
    hints_.resize(slot + 1);
    keys_.resize(slot + 1);
    tags_.resize(slot + 1);
  }
  std::ranges::sort(tags);
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  hints_[slot] = hint_of(tags);
  keys_[slot] = keys_of(tags);
  tags_[slot] = std::move(tags);
}

void Labels::set_time(Slot slot, double time) {
  if (slot >= times_.size()) {
    if (std::isnan(time)) return;
    times_.resize(slot + 1, NAN);
  }
  times_[slot] = time;
}

void Labels::transfer(Archive& archive) {
  archive(tags_, times_);
  if (!archive.reading()) return;
  for (const Tags& tags : tags_) {
    hints_.push_back(hint_of(tags));
    keys_.push_back(keys_of(tags));
  }
}

}  // namespace pyrec
