#include "policy/selection.h"

#include <numeric>

namespace pyrec {
namespace {

// Close to standard normal.
float normal(uint64_t seed) {
  const uint64_t bits = mix(seed);
  const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
  return (static_cast<float>(sum) / 65536 - 2) * std::sqrt(3.0f);
}

}  // namespace

Selection::Selection(const Catalogue& catalogue, const Controls& controls, const Order& order)
    : catalogue_(catalogue),
      controls_(controls),
      order_(order),
      n_places_(controls.k - controls.pins.size()),
      quota_(catalogue, controls.caps) {
  quota_.refuse_copies(controls.excluded);
  for (const auto& pin : controls.pins) quota_.place(pin.second);
  slate_.slots.reserve(controls.k);
}

size_t Selection::n_wanted() const {
  const size_t n = order_.penalty > 0 ? 3 * n_places_ : quota_.has_caps() ? 2 * n_places_ : n_places_;
  return std::max(n, order_.sampling ? n_places_ * 3 / 2 + 8 : 0) + catalogue_.stories().is_on();
}

void Selection::begin_round(size_t n_wanted) {
  n_wanted_ = n_wanted;
  options_.clear(), offered_.clear();
  options_.reserve(2 * n_wanted), offered_.reserve(2 * n_wanted);
}

void Selection::drop_offered(Candidates& candidates) const {
  if (candidates.empty()) return;
  SlotSet known(offered_.size() + candidates.size());
  for (const Slot slot : offered_) known.add(slot);
  std::erase_if(candidates, [&](const Candidate& candidate) { return !known.add(candidate.slot); });
}

void Selection::offer(std::span<const Candidate> candidates, bool assured) {
  SlotSet known(offered_.size() + slate_.slots.size() + candidates.size());
  for (const Slot slot : slate_.slots) known.add(slot);
  for (const Slot slot : offered_) known.add(slot);
  for (const auto& [slot, score, variance, mark] : candidates) {
    if (score == kBarred || !quota_.has_room(slot)) continue;
    if (!known.add(slot)) {
      if (const size_t index = assured ? kernels().find(offered_.data(), offered_.size(), slot) : SIZE_MAX;
          index < offered_.size())
        options_[index].is_assured = true;
      continue;
    }
    float value = score + controls_.boosts.bonus(catalogue_.labels(), slot);
    if (order_.noise > 0) value += order_.noise * normal(order_.seed + slot);
    options_.push_back({value, value, slot, 0, assured, !assured});
    offered_.push_back(slot);
  }
}

// The n-th best value in this round.
float Selection::floor() const {
  Scratch<float, 256> values(options_.size());
  size_t n = 0;
  for (const Option& option : options_) values[n] = option.value, n += option.competes;
  if (n <= n_wanted_) return n < n_wanted_ || n == 0 ? kBarred : std::ranges::min(values.first(n));
  std::ranges::nth_element(values.first(n), values.begin() + static_cast<ptrdiff_t>(n_wanted_ - 1), std::greater{});
  return values[n_wanted_ - 1];
}

// The newest copy of a story may correct the others, so it takes the place that the best of them has earned.
void Selection::prefer_newest_copies() {
  const Stories& stories = catalogue_.stories();
  std::unordered_map<Story, Option*> newest;
  for (Option& option : options_) {
    if (!stories.is_shared(option.slot)) continue;
    const auto [entry, is_first] = newest.try_emplace(stories.of(option.slot), &option);
    if (is_first) continue;
    Option *kept = entry->second, *other = &option;
    const double lead = catalogue_.labels().time(other->slot) - catalogue_.labels().time(kept->slot);
    if (lead > 0 || (!(lead < 0) && *kept < *other)) std::swap(kept, other);
    kept->value = kept->score = std::max(kept->score, other->score);
    other->value = other->score = kBarred;
    entry->second = kept;
  }
}

bool Selection::end_round(bool everything) {
  const float least = floor();
  if (catalogue_.stories().is_on()) prefer_newest_copies();
  size_t n_trusted = 0;
  for (size_t i = 0; i < options_.size(); ++i)
    if (options_[i].score >= least || (options_[i].is_assured && (order_.sampling || order_.penalty > 0)))
      std::swap(options_[i], options_[n_trusted++]);
  for (const auto options :
       {std::span(options_).first(n_trusted), std::span(options_).subspan(everything ? n_trusted : options_.size())})
    order_.sampling ? draw(options) : pick_best(options);
  return is_full();
}

void Selection::compare_with_picks(Option& option) const {
  const Codes& codes = catalogue_.codes();
  for (; option.n_compared * codes.width() < picked_vectors_.size(); ++option.n_compared) {
    const float cosine = codes.cosine(&picked_vectors_[option.n_compared * codes.width()], option.slot);
    option.value = std::min(option.value, option.score - order_.penalty * cosine);
  }
}

void Selection::take(Slot slot) {
  slate_.slots.push_back(slot);
  quota_.count(slot);
  if (order_.penalty == 0) return;
  picked_vectors_.resize(picked_vectors_.size() + catalogue_.codes().width());
  catalogue_.codes().as_query(slot, &picked_vectors_.end()[-static_cast<ptrdiff_t>(catalogue_.codes().width())]);
}

// A pick only lowers the others' values, so an option is compared with the picks when it comes to lead.
void Selection::pick_best(std::span<Option> options) {
  if (is_full()) return;
  std::make_heap(options.begin(), options.end());
  while (!is_full() && !options.empty()) {
    std::pop_heap(options.begin(), options.end());
    Option& best = options.back();
    if (best.score != kBarred && quota_.has_room(best.slot)) {
      compare_with_picks(best);
      if (best < options.front()) {
        std::push_heap(options.begin(), options.end());
        continue;
      }
      take(best.slot);
    }
    options = options.first(options.size() - 1);
  }
}

void Selection::draw(std::span<Option> options) {
  const auto [temperature, even] = *order_.sampling;
  while (!is_full()) {
    const auto is_refused = [this](const Option& option) {
      return option.score == kBarred || !quota_.has_room(option.slot);
    };
    options = options.first(options.size() - std::ranges::remove_if(options, is_refused).size());
    const size_t n = options.size();
    if (n == 0) return;
    for (Option& option : options) compare_with_picks(option);

    const float best = std::ranges::max(options, {}, &Option::value).value;
    Scratch<float, 128> weights(n);
    for (size_t i = 0; i < n; ++i) weights[i] = std::exp(std::max((options[i].value - best) / temperature, -30.0f));
    const double scale = (1.0 - even) / std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto chance = [&](size_t i) { return scale * weights[i] + even / static_cast<double>(n); };
    double luck = static_cast<double>(mix(order_.seed++) >> 11) * 0x1p-53;
    size_t index = 0;
    while (index + 1 < n && (luck -= chance(index)) >= 0) ++index;
    slate_.chances.push_back(n == 1 ? 1 : std::min(chance(index), 1.0));
    take(options[index].slot);
    options[index].score = kBarred;
  }
}

Slate Selection::slate() && {
  for (const auto& [position, slot] : controls_.pins) {
    const auto place = static_cast<ptrdiff_t>(std::min(position, slate_.slots.size()));
    slate_.slots.insert(slate_.slots.begin() + place, slot);
    if (order_.sampling) slate_.chances.insert(slate_.chances.begin() + place, 1);
  }
  return std::move(slate_);
}

}  // namespace pyrec
