#include "slates.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "scratch.h"

namespace pyrec {
namespace {

constexpr size_t kLongestSearched = 256;  // scanning is quicker for a longer slate
constexpr size_t kColdSample = 48, kLongestVaried = 64;
// At effort 1: the leaders beyond the slate whose links are followed, the most of them in one slate, and the leaders
// whose links an opening search follows.
constexpr float kFrontier = 10, kExpansions = 6, kOpeningDepth = 48;

// Close to standard normal. A slate reads a window of it.
const auto kNoise = [] {
  std::array<float, 2 * kMaxRanked> noise;
  for (size_t i = 0; i < noise.size(); ++i) {
    const uint64_t bits = mix(i);
    const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    noise[i] = (static_cast<float>(sum) / 65536 - 2) * std::sqrt(3.0f);
  }
  return noise;
}();

class TagCap {
 public:
  TagCap(const Labels& labels, size_t cap) : labels_(labels), cap_(cap) {}

  bool has_room(Slot slot) const {
    return !cap_ || std::ranges::none_of(labels_.tags(slot), [this](const std::string& tag) {
      const auto found = counts_.find(tag);
      return found != counts_.end() && found->second >= cap_;
    });
  }

  bool take(Slot slot) {
    if (!has_room(slot)) return false;
    for (const std::string& tag : labels_.tags(slot)) ++counts_[tag];
    return true;
  }

 private:
  const Labels& labels_;
  size_t cap_;
  std::unordered_map<std::string_view, size_t> counts_;
};

class Chooser {
 public:
  Chooser(const Catalogue& catalogue, const ClickModel& model, User& user, const Wishes& wishes, Slot* slate)
      : catalogue_(catalogue), model_(model), settings_(model.settings()), user_(user), wishes_(wishes), slate_(slate) {
    if (wishes.filter.active()) test_.emplace(catalogue.labels(), wishes.filter);
  }

  size_t choose() {
    if (wishes_.exact || wishes_.k > kLongestSearched) return scan();
    if (user_.beliefs.tastes.empty()) return wishes_.k <= kLongestVaried && varied() ? wishes_.k : scan();
    if (user_.pool.optimism != model_.optimism() && user_.beliefs.step) user_.pool.clear();
    user_.pool.optimism = model_.optimism();
    if (user_.pool.size() == 0) open_search(catalogue_, model_, user_);

    const size_t usual = Search::usual_capacity(settings_, user_);
    if (6 * wishes_.k <= usual && search(user_.pool, usual, wishes_.k, false)) return wishes_.k;
    if (catalogue_.codes().size() > 4 * usual) {
      // A wider pool, for this slate alone, serves long slates, long exclusions and filters that many items pass.
      Pool wider = user_.pool;
      for (Mark& mark : wider.marks) mark.expanded = false;
      const size_t depth =
          std::min(wishes_.k + wishes_.excluded.size(), 2 * kLongestSearched) + (test_ ? usual / 2 : 0);
      if (search(wider, 4 * depth + usual, depth, true)) return wishes_.k;
    }
    return scan();
  }

 private:
  bool allowed(Slot slot) const {
    return (!test_ || (*test_)(slot)) && !std::ranges::binary_search(wishes_.excluded, slot);
  }

  const float* draw_noise() { return &kNoise[mix(user_.random++) % kMaxRanked]; }

  float exploration_bonus(int record, float noise) const {
    return settings_.exploration * settings_.noise / 16 * static_cast<float>(16 - record) * noise;
  }

  // Returns whether the pool gave a full slate that can be trusted.
  bool search(Pool& pool, size_t capacity, size_t depth, bool thorough) {
    Search search(model_, catalogue_.graph(), user_, pool, capacity);
    const auto scaled = [this](float value) { return static_cast<size_t>(value * settings_.effort); };
    const size_t k = wishes_.k;
    // The frontier that more effort adds is explored until it stays the same, as the slate is.
    const size_t frontier = scaled(kFrontier), usual = std::min(frontier, static_cast<size_t>(kFrontier));
    search.explore(depth + frontier - usual, usual, thorough ? 8 * depth : 1 + scaled(kExpansions) + k / 8);

    const bool restricted = test_ || !wishes_.excluded.empty(), plain = !restricted && settings_.exploration == 0;
    Scratch<float, 512> bonus(plain ? 0 : pool.size());
    if (!plain) {
      const float* noise = settings_.exploration > 0 ? draw_noise() : kNoise.data();
      const uint8_t* marks = pool.mark_bytes();
      for (size_t i = 0; i < bonus.size(); ++i) bonus[i] = exploration_bonus(Mark::record_of(marks[i]), noise[i]);
      for (size_t i = 0; restricted && i < bonus.size(); ++i)
        if (!allowed(pool.slots[i])) bonus[i] = kBarred;
    }
    Scratch<uint32_t> indices(k);
    do {
      if (search.best(k, plain ? nullptr : bonus.data(), indices.data()) < k) return false;
    } while (wishes_.filter.max_per_tag && bar_overflow(pool, indices, bonus));
    for (size_t i = 0; i < k; ++i) catalogue_.ids().fetch(slate_[i] = pool.slots[indices[i]]);
    return !restricted || search.trusts(pool.scores[indices[k - 1]]);
  }

  // If the picks break the cap on a tag, bars every candidate that no longer fits after the earlier picks.
  bool bar_overflow(const Pool& pool, std::span<const uint32_t> picks, std::span<float> bonus) const {
    TagCap cap(catalogue_.labels(), wishes_.filter.max_per_tag);
    const auto overflow = std::ranges::find_if(picks, [&](uint32_t i) { return !cap.take(pool.slots[i]); });
    if (overflow == picks.end()) return false;
    for (uint32_t i = 0; i < pool.size(); ++i)
      if (!cap.has_room(pool.slots[i]) && std::find(picks.begin(), overflow, i) == overflow) bonus[i] = kBarred;
    return true;
  }

  // Scores every item that is allowed.
  size_t scan() {
    const uint64_t draw = settings_.exploration > 0 && !wishes_.exact ? mix(user_.random++) : 0;
    std::vector<Slot> slots;
    for (Slot slot = 0; slot < catalogue_.codes().size(); ++slot)
      if (allowed(slot)) slots.push_back(slot);
    std::vector<std::pair<float, Slot>> ranking;
    (wishes_.exact ? model_.greedy() : model_).score_each(user_, slots, [&](const Candidate& item) {
      const float bonus = draw ? exploration_bonus(item.mark.record, kNoise[mix(draw + item.slot) % kNoise.size()]) : 0;
      if (item.score != kBarred) ranking.emplace_back(-item.score - bonus, item.slot);
    });
    std::ranges::make_heap(ranking, std::greater{});
    TagCap cap(catalogue_.labels(), wishes_.filter.max_per_tag);
    size_t n = 0;
    for (; n < wishes_.k && !ranking.empty(); ranking.pop_back()) {
      std::ranges::pop_heap(ranking, std::greater{});
      if (cap.take(ranking.back().second)) slate_[n++] = ranking.back().second;
    }
    return n;
  }

  // For a user with no taste yet: appealing and random items, as unlike each other as can be.
  bool varied() {
    const Codes& codes = catalogue_.codes();
    std::vector<Slot> slots = catalogue_.space().appealing;
    const uint64_t draw = mix(user_.random + user_.beliefs.step);
    for (size_t i = 0, found = 0; found < kColdSample + 2 * wishes_.k && i < 512 * kColdSample && i < 4 * codes.size();
         ++i) {
      const Slot slot = below(mix(draw + i) >> 32, codes.size());
      if (!allowed(slot) || !codes.live(slot)) continue;
      slots.push_back(slot);
      ++found;
    }
    std::erase_if(slots, [this](Slot slot) { return !allowed(slot); });
    std::vector<Candidate> options(slots.size());
    model_.score(user_, slots, options.data());
    std::vector<float> overlap(options.size());  // the highest cosine to a pick

    TagCap cap(catalogue_.labels(), wishes_.filter.max_per_tag);
    int16_t query[kMaxDimension];
    for (size_t n = 0; n < wishes_.k; ++n) {
      Candidate pick{kNoSlot, kBarred, 0, {}};
      for (size_t i = 0; i < options.size(); ++i) {
        const float value = options[i].score - model_.sharpness(user_.beliefs) / 4 * overlap[i];
        if (value > pick.score && cap.has_room(options[i].slot)) pick = {options[i].slot, value, 0, {}};
      }
      if (pick.slot == kNoSlot) return false;
      cap.take(slate_[n] = pick.slot);
      codes.as_query(pick.slot, query);
      for (size_t i = 0; i < options.size(); ++i) {
        if (options[i].slot == pick.slot) options[i].score = kBarred;
        overlap[i] = std::max(overlap[i], codes.cosine(query, options[i].slot));
      }
    }
    return true;
  }

  const Catalogue& catalogue_;
  const ClickModel& model_;
  const Settings& settings_;
  User& user_;
  const Wishes& wishes_;
  Slot* slate_;
  std::optional<Labels::Test> test_;
};

}  // namespace

size_t choose_slate(const Catalogue& catalogue, const ClickModel& model, User& user, const Wishes& wishes,
                    Slot* slate) {
  return wishes.k ? Chooser(catalogue, model, user, wishes, slate).choose() : 0;
}

void open_search(const Catalogue& catalogue, const ClickModel& model, User& user) {
  const Settings& settings = model.settings();
  user.pool.optimism = model.optimism();
  Search(model, catalogue.graph(), user, user.pool, Search::usual_capacity(settings, user))
      .open(1 + static_cast<size_t>(kOpeningDepth * settings.effort));
}

}  // namespace pyrec
