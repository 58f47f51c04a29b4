#include "model/crowd/shortlist.h"

#include "model/ranker/timely.h"

namespace pyrec {
namespace {

// Items. Counts choose some, so that weights which know nothing yet have candidates to learn from.
constexpr size_t kShortByScore = 64, kShortByClicks = 24;
constexpr size_t kKeptByScore = 256, kKeptByOldClicks = 64, kKeptByShowings = 48;
static_assert(kKeptByScore + kSurelyHot + kKeptByOldClicks + kKeptByShowings < Lists::kHot);
constexpr float kTrialClicks = 3;  // made or expected: a dud has then fallen well behind, and a hit is well ahead

class Chooser {
 public:
  explicit Chooser(std::span<const Slot> slots) : slots_(slots) {}

  void take_best(size_t n, const float* values) {
    Scratch<uint32_t, kKeptByScore> best(std::min(n, slots_.size()));
    kernels().largest(values, slots_.size(), best.size(), best.data());
    for (const uint32_t index : best)
      if (values[index] > kBarred) chosen_.push_back(slots_[index]);
  }

  // The kernel tells values apart to a thousandth, so counts are ranked by their logs.
  template <class Count>
  void take_most(size_t n, Count count) {
    Scratch<float, 2 * Lists::kHot> logs(slots_.size());
    std::ranges::transform(slots_, logs.begin(), count);
    for (float& value : logs) value = value > 0 ? 10 * log_one_plus(value * 1e9f) : kBarred;
    take_best(n, logs.data());
  }

  std::vector<Slot> chosen() {
    drop_repeats(chosen_);
    return std::exchange(chosen_, {});
  }

 private:
  std::span<const Slot> slots_;
  std::vector<Slot> chosen_;
};

}  // namespace

void note_hot(Model& model, Slot slot) {
  std::vector<Slot>& hot = model.crowd.lists.hot;
  if (kernels().find(hot.data(), hot.size(), slot) < hot.size()) return;
  if (hot.size() >= 2 * Lists::kHot) refresh_lists(model);
  hot.push_back(slot);
}

std::vector<Slot> most_read_on_shortlist(const Crowd& crowd, size_t n) {
  Chooser chooser(crowd.lists.shortlist);
  chooser.take_most(n, [&](Slot slot) { return crowd.activity[slot].most_read(crowd.clock.at(crowd.clock.time())); });
  return chooser.chosen();
}

void refresh_lists(Model& model) {
  Crowd& crowd = model.crowd;
  Lists& lists = crowd.lists;
  crowd.refreshed_at = crowd.clock.time();
  const Instant now = crowd.clock.at(crowd.clock.time());
  std::vector<Slot> slots = lists.hot;
  const Reading nobody;
  const Timely timely(model, nobody, now.time, ReaderState());
  std::ranges::copy(newest_items(model, timely.moment(), Lists::kNewest), std::back_inserter(slots));
  for (const Slot slot : slots) crowd.activity.fetch(slot), model.catalogue.codes().fetch_head(slot);
  std::vector<float> values(slots.size());
  timely.rank(slots, values.data());
  // While the timely terms are idle, only an appeal is a reason to be listed.
  for (float& value : values) value = crowd.published.timely || value > 0 ? value : kBarred;
  const auto most_read = [&](Slot slot) { return crowd.activity[slot].most_read(now); };

  Chooser shortlist(slots);
  shortlist.take_best(kShortByScore, values.data());
  shortlist.take_most(kShortByClicks, most_read);
  lists.shortlist = shortlist.chosen();

  if (lists.hot.size() > Lists::kHot) {
    Chooser kept(lists.hot);
    kept.take_best(kKeptByScore, values.data());
    kept.take_most(kSurelyHot, most_read);
    kept.take_most(kKeptByOldClicks,
                   [&](Slot slot) { return crowd.activity[slot].count(ItemActivity::kScales - 1, now); });
    kept.take_most(kKeptByShowings, [&](Slot slot) { return crowd.activity[slot].count(kHourOfShowings, now); });
    lists.hot = kept.chosen();
  }
  std::erase_if(lists.trials, [&](Slot slot) {
    return std::max(crowd.activity[slot].clicks, crowd.activity[slot].expected) >= kTrialClicks;
  });
  crowd.published.has_trials = !lists.trials.empty();
}

}  // namespace pyrec
