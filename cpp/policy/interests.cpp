#include "policy/interests.h"

#include <numeric>
#include <tuple>

#include "base/slot_set.h"
#include "index/nearest.h"

namespace pyrec {
namespace {

constexpr size_t kMostClicks = 64, kFewestInterests = 3;
constexpr float kMostLevelled = 0.3f;  // a cosine
constexpr float kApartSpreads = 3.5f,
                kApartCosine = 0.5f;  // a click below both from every interest starts another
constexpr float kPriorClicks = 6;     // added to each interest, as to a taste
constexpr size_t kLinkedClicks = 2, kItems = 4, kMostItems = 32;  // for an interest
constexpr size_t kMetForAnItem = 16;  // the more a user has been shown, the deeper the fresh items lie
constexpr float kEffort = 0.1f;

// The latest clicks, and as much of the history as there is room for.
std::vector<Slot> latest_clicks(const User& user) {
  std::vector<std::pair<uint32_t, Slot>> aged;
  for (const ItemRecord& record : user.profile.memory.cells())
    if (record.slot != kNoSlot && record.ever_clicked && !record.in_history)
      aged.emplace_back(record.age(user.profile.step), record.slot);
  const size_t n = std::min(aged.size(), kMostClicks);
  std::ranges::partial_sort(aged, aged.begin() + static_cast<ptrdiff_t>(n));
  std::vector<Slot> clicks;
  for (size_t i = 0; i < n; ++i) clicks.push_back(aged[i].second);
  // Spread over the history, which may hold one subject after another.
  const size_t total = user.history.size(), taken = std::min(total, kMostClicks - n);
  for (size_t i = 0; i < taken; ++i) clicks.push_back(user.history[total - 1 - i * total / taken]);
  drop_repeats(clicks);
  return clicks;
}

}  // namespace

Interests::Interests(const Catalogue& catalogue, const User& user, const Scorer& scorer, size_t n_places)
    : catalogue_(catalogue), codes_(catalogue.codes()), scorer_(scorer) {
  if (!scorer.n_tastes()) return;
  std::vector<Slot> clicks = latest_clicks(user);
  std::erase_if(clicks, [this](Slot slot) { return !codes_.live(slot); });
  if (clicks.empty()) return;
  group(clicks);
  merge_down_to(std::max(n_places, kFewestInterests));
  const float total = static_cast<float>(clicks.size()) + kPriorClicks * static_cast<float>(members_.size());
  // Tastes' biases drift together, so these are set against the highest.
  float highest_taste = kBarred;
  for (size_t taste = 0; taste < scorer.n_tastes(); ++taste)
    highest_taste = std::max(highest_taste, scorer.tastes().bias(taste));
  for (size_t interest = 0; interest < members_.size(); ++interest) {
    const float share = (static_cast<float>(members_[interest].size()) + kPriorClicks) / total;
    biases_.push_back(scorer.taste_weight() * std::log(share));
  }
  const float shift = highest_taste - std::ranges::max(biases_);
  for (float& bias : biases_) bias += shift;
}

// The click that is farthest from every leader becomes the next one, and each click joins its nearest leader.
void Interests::group(std::span<const Slot> clicks) {
  const float apart = std::min(kApartSpreads * catalogue_.space().spread, kApartCosine);
  std::vector<float> cosines(clicks.size(), kBarred);
  std::vector<size_t> leaders(clicks.size());
  for (const Slot slot : clicks) codes_.fetch(slot);
  size_t n = 0;
  for (size_t next = 0; n < kMaxTastes && cosines[next] < apart; ++n) {
    int16_t leader[kMaxDimension];
    codes_.as_query(clicks[next], leader);
    for (size_t i = 0; i < clicks.size(); ++i)
      if (const float cosine = i == next ? 2 : codes_.cosine(leader, clicks[i]); cosine > cosines[i])
        cosines[i] = cosine, leaders[i] = n;
    next = static_cast<size_t>(std::ranges::min_element(cosines) - cosines.begin());
  }
  members_.resize(n);
  queries_.resize(n * codes_.width());
  for (size_t i = 0; i < clicks.size(); ++i) members_[leaders[i]].push_back(clicks[i]);
  lengths_.resize(n);
  for (size_t interest = 0; interest < n; ++interest) aim(interest);
}

// A broad interest falls into several groups, which would take the places of the others. The two whose clicks are
// most alike on average are joined first.
void Interests::merge_down_to(size_t most) {
  const size_t width = codes_.width();
  for (size_t n = members_.size(); n > most; --n) {
    std::tuple<float, size_t, size_t> nearest{kBarred, 0, 1};
    for (size_t a = 0; a < n; ++a) {
      for (size_t b = a + 1; b < n; ++b) {
        const auto product = static_cast<float>(std::inner_product(query(a), query(a) + width, query(b), 0));
        nearest = std::max(nearest, {product * lengths_[a] * lengths_[b], a, b});
      }
    }
    const auto [likeness, kept, gone] = nearest;
    std::ranges::copy(members_[gone], std::back_inserter(members_[kept]));
    aim(kept);
    std::swap(members_[gone], members_.back());
    members_.pop_back();
    lengths_[gone] = lengths_[n - 1];
    std::memmove(&queries_[gone * width], query(n - 1), width * sizeof(int16_t));
  }
}

void Interests::aim(size_t interest) {
  const size_t width = codes_.width();
  Scratch<float, 1024> sum(width);
  std::ranges::fill(sum, 0);
  for (const Slot slot : members_[interest]) {
    const int8_t* __restrict code = codes_.code(slot);
    const float scale = codes_.scale(slot);
    for (size_t i = 0; i < width; ++i) sum[i] += scale * code[i];
  }
  normalise(sum);
  std::ranges::transform(sum, &queries_[interest * width],
                         [](float value) { return static_cast<int16_t>(static_cast<int32_t>(value * (kUnit - 1))); });
  lengths_[interest] = 0;
  for (const Slot slot : members_[interest])
    lengths_[interest] += codes_.cosine(query(interest), slot) / static_cast<float>(members_[interest].size());
}

// The links of an interest's clicks spare a search, unless the filter leaves none of them.
void Interests::add_items(const ItemFilter& filter, std::vector<Slot>& slots) const {
  const size_t depth = std::min(kItems + scorer_.n_met() / kMetForAnItem, kMostItems);
  std::vector<Slot> linked;
  std::vector<std::pair<float, Slot>> near;
  for (size_t interest = 0; interest < members_.size(); ++interest) {
    const std::vector<Slot>& members = members_[interest];
    linked.clear();
    for (size_t i = 0; i < std::min(kLinkedClicks, members.size()); ++i)
      for (const Slot slot : catalogue_.graph().links(members[(i + scorer_.step()) % members.size()]))
        if (filter.allows(slot)) codes_.fetch(slot), linked.push_back(slot);
    drop_repeats(linked);
    std::erase_if(linked, [this](Slot slot) { return !codes_.live(slot) || scorer_.is_barred(slot); });
    if (linked.empty()) linked = Probe(catalogue_, query(interest)).around(filter, depth, kEffort);
    near.clear();
    for (const Slot slot : linked) near.emplace_back(-codes_.cosine(query(interest), slot), slot);
    const auto best = std::span(near).first(std::min(depth, near.size()));
    std::ranges::partial_sort(near, near.begin() + std::ssize(best));
    for (const auto& item : best) slots.push_back(item.second);
  }
}

// The nearest items lie closer to a mean of many clicks than to a single one, so each interest's are brought level.
void Interests::lift(std::span<Candidate> options, float diversity) const {
  const size_t n = members_.size();
  if (n == 0) return;
  std::vector<Slot> slots(options.size());
  std::ranges::transform(options, slots.begin(), &Candidate::slot);
  Scratch<Match, 128> matches(slots.size());
  Scratch<Products, 128> products(slots.size());
  scorer_.match_tastes(slots, matches.data());
  codes_.dots(queries_.data(), n, slots, products.data());
  const auto cosine = [&](size_t i, size_t interest) {
    return static_cast<float>(products[i][interest]) * codes_.scale(slots[i]) / kUnit;
  };
  std::array<float, kMaxTastes> nearest{}, offsets{};
  for (size_t i = 0; i < slots.size(); ++i)
    for (size_t interest = 0; interest < n && options[i].score != kBarred; ++interest)
      nearest[interest] = std::max(nearest[interest], cosine(i, interest));
  const float weight = std::min(2 * diversity, 1.0f), sharpness = scorer_.tastes().sharpness();
  for (size_t interest = 0; interest < n; ++interest)
    offsets[interest] =
        biases_[interest] + sharpness * std::min(std::ranges::max(nearest) - nearest[interest], kMostLevelled);
  for (size_t i = 0; i < slots.size(); ++i) {
    float utility = matches[i].utility;
    for (size_t interest = 0; interest < n; ++interest)
      utility = std::max(utility, sharpness * cosine(i, interest) + offsets[interest]);
    options[i].score += weight * (utility - matches[i].utility);
  }
}

}  // namespace pyrec
