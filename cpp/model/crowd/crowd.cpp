#include "model/crowd/crowd.h"

#include <bit>

namespace pyrec {
namespace {

// A pause comes after a share of the updates so far, and at least this often.
constexpr uint64_t kPeriodShare = 16, kLongestPeriod = 128;

// So few items, so many seconds ahead of all others, have wrong times and do not set the present.
constexpr size_t kMostStrayItems = 4;
constexpr double kStrayGap = 30 * 86400;

// Format 2 kept these to undo a leap of the clock.
struct DoubtedClick {
  void transfer(Archive& archive) { archive.skip<Slot, float, double, double>(); }
};
struct SavedActivity {
  void transfer(Archive& archive) { archive.skip<Slot, ItemActivity>(); }
};

uint64_t period_at(uint64_t updates) {
  return std::clamp<uint64_t>(std::bit_floor(updates / kPeriodShare), 1, kLongestPeriod);
}

}  // namespace

uint64_t Crowd::period() const { return period_at(updates); }

std::vector<size_t> Crowd::pauses(size_t n) const {
  std::vector<size_t> ends;
  for (size_t end = 0; end < n; ends.push_back(end)) {
    const uint64_t period = period_at(updates + end);
    end = std::min<size_t>(end + period - (updates + end) % period, n);
  }
  return ends;
}

void Crowd::begin(const Catalogue& catalogue) {
  const Codes& codes = catalogue.codes();
  activity.resize(codes.size());
  std::vector<std::pair<double, Slot>> dated, liked;
  for (Slot slot = 0; slot < codes.size(); ++slot) {
    if (!codes.live(slot)) continue;
    activity[slot].prior = codes.appeal(slot);
    if (codes.appeal(slot) > 0) liked.emplace_back(codes.appeal(slot), slot);
    if (is_time(catalogue.labels().time(slot))) dated.emplace_back(catalogue.labels().time(slot), slot);
  }
  const auto highest = [](std::vector<std::pair<double, Slot>>& items) {
    const auto end = items.begin() + static_cast<ptrdiff_t>(std::min(items.size(), Lists::kNewest));
    std::ranges::partial_sort(items, end, std::greater{});
    std::vector<Slot> slots;
    for (auto item = end; item != items.begin();) slots.push_back((--item)->second);
    return slots;
  };
  lists.newest = highest(dated);
  lists.shortlist = lists.hot = highest(liked);
  find_newest_time(catalogue.labels());
}

void Crowd::find_newest_time(const Labels& labels) {
  std::vector<double> times;
  for (const Slot slot : lists.newest)
    if (is_time(labels.time(slot))) times.push_back(labels.time(slot));
  std::ranges::sort(times, std::greater{});
  size_t first = 0;
  for (size_t i = 1; i < std::min(times.size(), kMostStrayItems + 1); ++i)
    if (times[i - 1] > times[i] + kStrayGap) first = i;
  if (!times.empty()) newest_time = times[first];
}

void Lists::push_by_time(std::vector<Slot>& list, Slot slot, size_t most, const Labels& labels, double present) {
  // An item with no time, or with one in the future, is of the present.
  const auto time_of = [&](Slot item) { return labels.time(item) < present ? labels.time(item) : present; };
  auto place = list.end();
  while (place != list.begin() && time_of(place[-1]) > time_of(slot)) --place;
  list.insert(place, slot);
  if (list.size() > most) list.erase(list.begin());
}

void Lists::transfer(Archive& archive, size_t extent) {
  for (std::vector<Slot>* list : {&hot, &shortlist, &newest, &just_clicked, &trials}) archive.slots(*list, extent);
  archive.require(hot.size() <= 2 * kHot && shortlist.size() <= kHot && newest.size() <= kNewest &&
                      just_clicked.size() <= kJustClicked && trials.size() <= kTrials,
                  "a list of items is too long");
}

void Crowd::transfer(Archive& archive, const Catalogue& catalogue) {
  const size_t extent = catalogue.codes().size();
  for (Relaxed<float>* number : {&published.taste_weight, &published.first_level}) {
    float value = *number;
    archive(value);
    *number = value;
  }
  for (Relaxed<bool>* flag :
       {&published.timely, &published.appeal, &published.featured, &published.single_slates, &published.has_trials}) {
    uint8_t value = *flag;
    archive(value);
    *flag = value != 0;
  }
  archive(clock);
  activity.transfer(archive, extent);
  lists.transfer(archive, extent);
  archive(weights, reach_weights, taste_weight, log_trust, first_level, newest_time, refreshed_at, updates, slates,
          lessons, added_at);
  std::vector<float> means(single_features.begin(), single_features.end());
  archive(means, timely_gain, appeal_gain, foreign, clicks, predicted, n_slates, single_misses);
  if (means.size() == kFeatures) std::ranges::copy(means, single_features.begin());
  archive.slots(changed, extent);
  if (archive.version() == 2) archive.skip<std::vector<DoubtedClick>, std::vector<SavedActivity>>();
  archive.require(published.taste_weight >= 0.01f && published.taste_weight <= 1 + Learned::kMost &&
                      moderate(published.first_level) && is_time(newest_time) && is_time(refreshed_at) &&
                      updates < 1ull << 62 && std::ranges::all_of(means, moderate) && moderate(foreign) &&
                      moderate(single_misses) && is_count(clicks) && is_count(predicted) && is_count(n_slates),
                  "what users have taught together is wrong");
}

}  // namespace pyrec
