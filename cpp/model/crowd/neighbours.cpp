#include "model/crowd/neighbours.h"

#include <ranges>

namespace pyrec {
namespace {

constexpr float kStale = 0.98f;        // the share left of a row's counts at which they are brought up to date
constexpr float kFadedAway = 1e-6f;    // clicks
constexpr float kRecentHalvings = 10;  // for e times as many clicks

// Which neighbour is the first to go.
float worth(Four counts) {
  return counts[Neighbours::kWith] + counts[Neighbours::kAfter] + 4 * counts[Neighbours::kNextNow];
}

}  // namespace

Neighbours& Neighbours::operator=(const Neighbours& other) {
  rows_.clear();
  for (const auto& row : other.rows_) rows_.push_back(row ? std::make_unique<Row>(*row) : nullptr);
  items_ = other.items_;
  n_clicks_ = other.n_clicks_, log_clicks_ = other.log_clicks_;
  return *this;
}

float Neighbours::recent_clicks(Slot slot) const {
  if (slot >= items_.size()) return 0;
  return items_[slot].recent * halved(kRecentHalvings * std::max(log_clicks_ - items_[slot].counted_at, 0.0f));
}

void Neighbours::count_click(Slot slot, float weight) {
  if (slot >= items_.size()) items_.resize(slot + 1);
  log_clicks_ = static_cast<float>(std::log(1 + (n_clicks_ += weight)));
  items_[slot] = {items_[slot].clicks + weight, recent_clicks(slot) + weight, log_clicks_};
}

void Neighbours::add(const Catalogue& catalogue, Slot first, Slot second, Four counts, const When& when) {
  if (first >= rows_.size() || !rows_[first])
    set_row(first, {.slots = {}, .counts = {}, .time = when.now.time, .version = catalogue.version()});
  Row& row = *rows_[first];
  row.time = when.now.believed(row.time);
  if (when.now.time < row.time) {
    counts *= left_after(static_cast<float>(row.time - when.now.time), when);
  } else if (const Four left = left_after(static_cast<float>(when.now.time - row.time), when);
             left[kNextNow] < kStale) {
    const auto fade = [&](Four& some) { some = some * left < kFadedAway ? Four{} : some * left; };
    std::ranges::for_each(row.counts, fade);
    fade(row.totals);
    row.time = when.now.time;
  }
  for (size_t i = catalogue.removals().any_since(row.version) ? row.slots.size() : 0; i--;) {
    if (!catalogue.removals().since(row.slots[i], row.version)) continue;
    row.slots[i] = row.slots.back(), row.counts[i] = row.counts.back();
    row.slots.pop_back(), row.counts.pop_back();
  }
  row.version = catalogue.version();

  row.totals += counts;
  const size_t place = kernels().find(row.slots.data(), row.slots.size(), second);
  if (place < row.slots.size()) return void(row.counts[place] += counts);
  if (place < kKept) return row.slots.push_back(second), row.counts.push_back(counts);
  // The newcomer wears down the least of a few, and takes its place once it has no more left (Misra and Gries 1982).
  size_t least = mix(second + std::bit_cast<uint32_t>(row.totals[kWith])) % kKept;
  for (size_t i = 1, first_tried = least; i < 16; ++i)
    if (const size_t other = (first_tried + i) % kKept; worth(row.counts[other]) < worth(row.counts[least]))
      least = other;
  const float left = 1 - worth(counts) / std::max(worth(row.counts[least]), kFadedAway);
  if (left > 0) return void(row.counts[least] *= left);
  row.slots[least] = second, row.counts[least] = counts;
}

void Neighbours::set_row(Slot slot, Row row) {
  if (slot >= rows_.size()) rows_.resize(slot + 1);
  rows_[slot] = std::make_unique<Row>(std::move(row));
}

void Neighbours::remove(Slot slot) {
  if (slot < rows_.size()) rows_[slot].reset();
  if (slot < items_.size()) items_[slot] = {};
}

void Neighbours::transfer(Archive& archive, size_t extent) {
  using Lanes = std::array<float, 4>;
  std::vector<Slot> owners;
  for (Slot slot = 0; slot < rows_.size(); ++slot)
    if (rows_[slot]) owners.push_back(slot);
  archive(items_, n_clicks_, log_clicks_);
  archive.slots(owners, extent);
  const auto is_sound = [](const Item& item) {
    return is_count(item.clicks) && is_count(item.recent) && moderate(item.counted_at);
  };
  archive.require(items_.size() <= extent && std::ranges::all_of(items_, is_sound) &&
                      is_count(static_cast<float>(n_clicks_)) && moderate(log_clicks_),
                  "the counts of clicks are wrong");
  for (const Slot owner : owners) {
    if (archive.reading()) set_row(owner, {});
    Row& row = *rows_[owner];
    std::vector<Lanes> counts{std::bit_cast<Lanes>(row.totals)};
    for (const Four& some : row.counts) counts.push_back(std::bit_cast<Lanes>(some));
    archive.slots(row.slots, extent);
    archive(counts, row.time, row.version);
    if (!archive.reading()) continue;
    archive.require(row.slots.size() <= kKept && counts.size() == row.slots.size() + 1 && is_time(row.time) &&
                        std::ranges::all_of(counts | std::views::join, is_count),
                    "an item's neighbours are wrong");
    row.totals = std::bit_cast<Four>(counts[0]);
    for (const Lanes& some : std::span(counts).subspan(1)) row.counts.push_back(std::bit_cast<Four>(some));
  }
}

}  // namespace pyrec
