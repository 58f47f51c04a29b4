#include "policy/interests.h"

#include "base/slot_set.h"
#include "index/nearest.h"

namespace pyrec {
namespace {

constexpr size_t kMostClicks = 64;
constexpr float kApartSpreads = 2, kApartCosine = 0.5f;  // a click below both from every interest starts another
constexpr float kPriorClicks = 6;                        // added to each interest, as to a taste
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

Interests::Interests(const Catalogue& catalogue, const User& user, const Scorer& scorer)
    : catalogue_(catalogue), codes_(catalogue.codes()), scorer_(scorer) {
  if (!scorer.n_tastes()) return;
  std::vector<Slot> clicks = latest_clicks(user);
  std::erase_if(clicks, [this](Slot slot) { return !codes_.live(slot); });
  if (clicks.empty()) return;
  group(clicks);
  const float total = static_cast<float>(clicks.size()) + kPriorClicks * static_cast<float>(members_.size());
  // Tastes' biases drift together, so these are set against the highest.
  float highest_taste = kBarred;
  for (size_t taste = 0; taste < scorer.n_tastes(); ++taste)
    highest_taste = std::max(highest_taste, scorer.tastes().bias(taste));
  for (size_t interest = 0; interest < members_.size(); ++interest) {
    aim(interest);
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

void Interests::lift(std::span<Candidate> options, float diversity) const {
  if (members_.empty()) return;
  const float weight = std::min(2 * diversity, 1.0f), sharpness = scorer_.tastes().sharpness();
  for (size_t at = 0; at < options.size(); at += Tastes::kChunk) {
    const auto some = options.subspan(at, std::min(Tastes::kChunk, options.size() - at));
    Slot slots[Tastes::kChunk];
    Match matches[Tastes::kChunk];
    Products products[Tastes::kChunk];
    std::ranges::transform(some, slots, &Candidate::slot);
    scorer_.tastes().match({slots, some.size()}, matches);
    codes_.dots(queries_.data(), members_.size(), {slots, some.size()}, products);
    for (size_t i = 0; i < some.size(); ++i) {
      const float scale = sharpness * codes_.scale(slots[i]) / kUnit;
      float utility = matches[i].utility;
      for (size_t interest = 0; interest < members_.size(); ++interest)
        utility = std::max(utility, scale * static_cast<float>(products[i][interest]) + biases_[interest]);
      some[i].score += weight * (utility - matches[i].utility);
    }
  }
}

}  // namespace pyrec
