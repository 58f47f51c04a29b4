#include "index/item_filter.h"

namespace pyrec {
namespace {

constexpr float kLeastShare = 1e-9f;  // searches divide by it

}  // namespace

ItemFilter::ItemFilter(const Catalogue& catalogue, Filter filter, std::span<const Slot> excluded)
    : catalogue_(catalogue),
      filter_(std::move(filter)),
      labels_(catalogue.labels()),
      excluded_(excluded),
      excluded_set_(excluded),
      most_fitting_(catalogue.ids().extent()) {
  if (filter_.since || filter_.until < Labels::kNoDate) look_up_times();
  for (const Tags& names : filter_.needed) {
    const TagSet& tags = needed_.emplace_back(labels_, names);
    most_fitting_ = std::min(most_fitting_, tags.most_items());
    narrow(tags.most_items(), tags.key());
  }
  if (filter_.barred.empty()) return;
  const size_t n_items = catalogue.ids().size(), n_barred = barred_.emplace(labels_, filter_.barred).most_items();
  // Barred tags may overlap, so a count that passes the catalogue's does not mean that nothing is left.
  n_barred ? narrow(n_barred <= n_items ? n_items - n_barred : n_items / 4, ~barred_->key()) : barred_.reset();
}

ItemFilter ItemFilter::narrowed(std::span<const Tags> needed, const Tags& barred) const {
  Filter filter = filter_;
  filter.needed.insert(filter.needed.end(), needed.begin(), needed.end());
  filter.barred.insert(filter.barred.end(), barred.begin(), barred.end());
  return {catalogue_, std::move(filter), excluded_};
}

void ItemFilter::narrow(size_t n_passing, uint64_t key) {
  const float share = static_cast<float>(n_passing + 1) / static_cast<float>(catalogue_.ids().size() + 1);
  share_ = std::max(share_ * std::min(share, 1.0f), kLeastShare);
  key_ += mix(key) | 1;
}

void ItemFilter::look_up_times() {
  const auto held = labels_.between(filter_.until, Labels::kNoDate);
  any_held_ = !held.empty();
  if (!any_held_ && !filter_.since) return;
  const size_t n_items = catalogue_.ids().size();
  auto dated = filter_.since ? labels_.since(*filter_.since) : labels_.dated();
  const size_t n_undated = filter_.since ? 0 : n_items - dated.size();
  const size_t n_held = std::min(held.size(), dated.size()), n_passing = n_undated + dated.size() - n_held;
  if (n_held && held.back() == dated.back()) dated = dated.first(dated.size() - n_held);
  if (n_undated == 0) {
    in_time_ = dated;
    most_fitting_ = dated.size();
  }
  narrow(n_passing, 4 * std::bit_width(n_passing) + 2 * filter_.since.has_value() + any_held_);
}

std::vector<Slot> ItemFilter::fitting() const {
  std::vector<Slot> slots;
  const auto rarest = std::ranges::min_element(needed_, {}, &TagSet::most_items);
  const size_t n_tests = needed_.size() + barred_.has_value() + filter_.since.has_value() + any_held_;
  if (in_time_ && in_time_->size() == most_fitting_) {
    slots.assign(in_time_->begin(), in_time_->end());
    if (n_tests == 1 && !any_held_) return slots;
  } else if (rarest != needed_.end()) {
    slots = rarest->items();
    if (n_tests == 1) return slots;
  } else {
    for (Slot slot = 0; slot < catalogue_.ids().extent(); ++slot)
      if (catalogue_.ids().in_use(slot)) slots.push_back(slot);
  }
  std::erase_if(slots, [this](Slot slot) { return !fits(slot); });
  return slots;
}

}  // namespace pyrec
