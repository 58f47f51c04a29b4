#include "model/ranker/timely.h"

namespace pyrec {
namespace {

constexpr size_t kLanes = 16;          // a table's rows come in multiples of the widest vector
constexpr size_t kNewestOffered = 12;  // items: older ones have had their chance to reach the shortlist
constexpr double kSoon = 900;          // seconds by which the clock may lag a new item

size_t stride_for(size_t rows) { return (rows + kLanes - 1) / kLanes * kLanes; }

}  // namespace

FeatureTable::FeatureTable(const Terms& terms, const Moment& moment, std::span<const Slot> slots, size_t spare_rows)
    : values_(kFeatures * stride_for(slots.size() + spare_rows)),
      columns_{values_.data(), stride_for(slots.size() + spare_rows)} {
  std::ranges::fill(values_, 0);
  terms.each_timely([&](const auto& term, size_t first) { term.write(moment, slots, {columns_[first], stride()}); });
}

void FeatureTable::weigh_rows(const FeatureVector& weights, float* sums) const {
  kernels().weigh_rows(values_.data(), stride(), weights.data(), kFeatures, sums);
}

FeatureVector FeatureTable::weigh_columns(const float* weights) const {
  FeatureVector sums;
  for (size_t k = 0; k < kFeatures; ++k) {
    float lanes[kLanes] = {};
    for (size_t at = 0; at < stride(); at += kLanes)
      for (size_t i = 0; i < kLanes; ++i) lanes[i] += weights[at + i] * columns_[k][at + i];
    for (size_t i = 0; i < 4; ++i) lanes[i] = (lanes[i] + lanes[i + 4]) + (lanes[i + 8] + lanes[i + 12]);
    sums[k] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  }
  return sums;
}

Moment moment_of(const Model& model, const Reading& reading, double time) {
  const Crowd& crowd = model.crowd;
  return {model.catalogue,        model.settings,
          crowd.activity,         reading,
          crowd.clock.at(time),   crowd.clock.is_real() ? crowd.clock.to_real(time) : crowd.newest_time,
          crowd.published.timely, crowd.slates > 0};
}

std::vector<Slot> newest_items(const Model& model, const Moment& moment, size_t n) {
  const Labels& labels = model.catalogue.labels();
  const std::vector<Slot>& newest = model.crowd.lists.newest;
  const auto last = [n](std::span<const Slot> slots) { return slots.last(std::min(slots.size(), n)); };
  std::vector<Slot> slots(last(newest).begin(), last(newest).end());
  const double soon = moment.item_time + kSoon;
  if (model.crowd.clock.is_real() && labels.latest_time() > soon &&
      std::erase_if(slots, [&](Slot slot) { return labels.is_held(slot, soon); }))
    std::ranges::copy(last(labels.between(-Labels::kNoDate, moment.item_time)), std::back_inserter(slots));
  return slots;
}

Timely::Timely(const Model& model, const Reading& reading, double time, const ReaderState& state)
    : model_(model),
      moment_(moment_of(model, reading, time)),
      featured_(model.crowd.published.featured && model.crowd.published.timely),
      weights_(model.crowd.weights.at(state)),
      reach_weights_(model.crowd.reach_weights.at(state)) {}

std::vector<Slot> Timely::candidates() const {
  const Lists& lists = model_.crowd.lists;
  const std::vector<Slot> newest = newest_items(model_, moment_, kNewestOffered);
  std::vector<Slot> slots;
  slots.reserve(FeatureTable::kUsualRows);
  for (const std::span<const Slot> list :
       {std::span(lists.shortlist), std::span(lists.just_clicked), std::span(newest)})
    slots.insert(slots.end(), list.begin(), list.end());
  model_.terms.each([&](const auto& term) { term.offer(moment_, slots); });
  drop_repeats(slots);
  return slots;
}

void Timely::weigh(std::span<const Slot> slots, float* values, float* reaches) const {
  for (size_t at = 0; at < slots.size(); at += FeatureTable::kUsualRows) {
    const auto some = slots.subspan(at, std::min(FeatureTable::kUsualRows, slots.size() - at));
    const FeatureTable table(model_.terms, moment_, some);
    float sums[FeatureTable::kUsualRows];
    table.weigh_rows(weights_, sums);
    std::copy_n(sums, some.size(), values + at);
    if (!reaches) continue;
    table.weigh_rows(reach_weights_, sums);
    std::copy_n(sums, some.size(), reaches + at);
  }
}

void Timely::rank(std::span<const Slot> slots, float* values) const {
  FeatureRows reaches(slots.size());
  if (model_.crowd.published.timely) {
    weigh(slots, values, featured_ ? reaches.data() : nullptr);
  } else {
    std::fill_n(values, slots.size(), 0);
  }
  for (size_t i = 0; i < slots.size(); ++i) values[i] += model_.catalogue.codes().appeal(slots[i]);
  for (size_t i = 0; featured_ && i < slots.size(); ++i) values[i] = Featured::claim(reaches[i], values[i]);
}

}  // namespace pyrec
