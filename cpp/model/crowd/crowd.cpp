#include "model/crowd/crowd.h"

#include <ranges>

#include "base/slot_set.h"
#include "model/crowd/appeal.h"
#include "model/crowd/choice.h"

namespace pyrec {
namespace {

constexpr uint64_t kRefreshShare = 16, kLongestRefresh = 64, kLongestUntimedRefresh = 512;  // events
constexpr double kRefreshSeconds = 900;
constexpr float kClicksRemembered = 5000;      // by the attention and the ageing
constexpr float kEventsRemembered = 500;       // by the running means
constexpr float kFatigueRemembered = 130'000;  // events
constexpr float kPacesRemembered = 12;         // the half-life of the neighbours' counts
constexpr float kFirstPace = 86400;            // seconds

void follow(float& mean, float value, float n) { mean += (value - mean) / std::min(n, kEventsRemembered); }

}  // namespace

double Crowd::present() const {
  return clock_.is_real() ? clock_.to_real(clock_.time()) : std::isnan(newest_time_) ? clock_.time() : newest_time_;
}

void Crowd::publish(std::shared_ptr<const Estimates> estimates) {
  const std::lock_guard guard(glance_lock_);
  if (estimates) glance_.estimates.swap(estimates);
  glance_.present = present(), glance_.has_clock = clock_.is_real(), glance_.has_events = n_events_ > 0;
}

Neighbours::When Crowd::when(double time) const {
  return {clock_.at(time), clock_.is_real() ? 1 / (kPacesRemembered * glance_.estimates->pace) : 0};
}

double Crowd::begin_event(Catalogue& catalogue, std::optional<double> now, std::optional<bool> is_from_outside) {
  const double time = clock_.advance(now);
  ++n_events_;
  if (is_from_outside) follow(outside_share_, *is_from_outside, static_cast<float>(n_events_));
  publish();
  // What came during a quiet spell is new at the end of it.
  if (!now || clock_.from_real(*now) <= clock_.time()) {
    for (const Slot slot : std::exchange(just_added_, {}))
      if (catalogue.codes().live(slot) && catalogue.codes().standing(slot).birth == Ageing::kJustAdded)
        catalogue.set_standing(slot, appeal::standing(activity_[slot], Ageing::birth_at(present())));
  }
  return time;
}

void Crowd::learn_slate(const Catalogue& catalogue, const Feedback& feedback, std::optional<uint32_t> past,
                        std::span<const Impression> shown, const float* timeliness, const float* likings,
                        std::span<Counted> counted) {
  const Estimates& estimates = *glance_.estimates;
  const Codes& codes = catalogue.codes();
  const uint32_t present = past.value_or(Ageing::birth_at(this->present()));
  const bool is_timely = clock_.is_real();
  float attention = 0, chance = 0, taste = 0, timely = 0, clicks = 0, appeal_slope = 0, appeal_curvature = 0;
  for (const Impression& item : shown) attention += item.attention, chance += item.chance;
  for (size_t i = 0; i < shown.size(); ++i) {
    const Impression& item = shown[i];
    taste += item.chance / chance * item.utility, timely += item.attention / attention * timeliness[i];
    attention_[static_cast<size_t>(feedback.surface)].count(feedback.place(i), item.clicked,
                                                            item.chance / item.attention);
    fatigue_.count(item.situation, item.clicked, item.unfatigued);
    counted[i] = {item.slot, 0, 0, 0};
    if (item.voice == 0) continue;

    const Standing standing = codes.standing(item.slot);
    const float own_clicks = item.clicked ? feedback.shared_weight() : 0;
    clicks += own_clicks;
    appeal_slope += (item.clicked - item.chance) * standing.appeal;
    appeal_curvature += item.chance * (1 - item.chance) * standing.appeal * standing.appeal;
    counted[i] = {item.slot, own_clicks, item.voice * item.attention / attention * clicks_for_a_slate_,
                  item.chance * odds(-estimates.appeal_weight * standing.appeal)};
    const float age = Ageing::age(is_timely ? standing.birth : Ageing::kUndated, present);
    ageing_.count(age, own_clicks,
                  item.chance / odds(estimates.ageing.level + estimates.ageing.freshness[Ageing::step_of(age)]));
  }
  for (const ContextKey key : feedback.context) contexts_.learn(catalogue, key, shown, counted);

  n_slates_ = std::min(n_slates_ + 1, 10 * kEventsRemembered);
  clicks_for_a_slate_ += (clicks - clicks_for_a_slate_) / n_slates_;
  click_rate_ += (feedback.any_click() - click_rate_) / n_slates_;
  unfaded_clicks_ += clicks;
  has_slates_ |= feedback.clicks.size() < shown.size();
  horizon_ += !past;
  follow(usual_timeliness_, timely, n_slates_ - 1);
  follow(usual_taste_, taste, n_slates_ - 1);
  // The term that chooses a slate leaves its items too alike to tell what that term is worth. With times it is the
  // appeal, and without them the taste.
  if (!is_timely) return appeal_weight_.observe(appeal_slope, appeal_curvature);
  const float any = std::min(chance / std::max<float>(static_cast<float>(feedback.clicks.size()), 1), 1.0f),
              lead = taste - usual_taste_;
  if (std::fabs(lead) > 0.5f) taste_weight_.observe((feedback.any_click() - any) * lead, any * (1 - any) * lead * lead);
  observe_choice(taste_weight_, shown, [&](size_t i) { return shown[i].utility; });
  observe_choice(tag_weight_, shown, [&](size_t i) { return likings[i]; });
}

void Crowd::count(Catalogue& catalogue, std::span<const Counted> items, double time, bool is_from_outside) {
  const Instant now = clock_.at(time);
  for (const auto& [slot, clicks, showings, expected] : items) {
    if (clicks + showings == 0) continue;
    ItemActivity& item = activity_[slot];
    item.add(now, clicks, showings);
    if (clicks > 0) lists_.note_click(slot);
    // What another system has shown twice within the hour may well be shown again.
    if (is_from_outside && item.counts[kHourOfShowings] > 1.5f * showings) lists_.note_hot(slot);
    if (expected == 0) continue;
    if (item.prior != 0) appeal::observe_prior(inheritance_, item, clicks, expected);
    // An item's first showings tell most about its kind.
    if (const float novelty =
            appeal::kPriorClicks / (appeal::kPriorClicks + item.expected) / (1 + item.clicks / appeal::kPriorClicks);
        clock_.is_real())
      tag_appeals_.count(catalogue.labels().keys(slot), novelty * clicks, novelty * expected);
    appeal::count(item, clicks, expected);
    catalogue.set_standing(slot, appeal::standing(item, catalogue.codes().standing(slot).birth));
  }
}

void Crowd::learn_click(const Catalogue& catalogue, const Reading& reading, Slot slot, float weight, double time,
                        bool counts_pairs) {
  tags_.add(catalogue.labels().keys(slot), weight);
  if (counts_pairs) {
    const uint32_t now = Ageing::birth_at(clock_.to_real(time));
    readerships_.resize(catalogue.codes().size());
    readerships_[slot].add(now, !reading.is_mid_visit(time), log_one_plus(reading.n_clicks));
    // The time since an item's first click is known even where its date is not.
    const float age = std::clamp(static_cast<float>(now - readerships_[slot].first_click), 3600.0f, 1e9f);
    if (clock_.is_real()) log_pace_ += (std::log(age / kFirstPace) - log_pace_) / kEventsRemembered;
  }
  ++n_clicks_;
  if (counts_pairs) count_pairs(catalogue, reading.clicks, slot, weight, time);
}

void Crowd::count_pairs(const Catalogue& catalogue, std::span<const Reading::Click> earlier, Slot slot, float weight,
                        double time) {
  neighbours_.count_click(slot, weight);
  const Neighbours::When now = when(time);
  size_t lag = 0;
  for (const Reading::Click& click : earlier) {
    if (click.time > time || click.slot == slot) continue;
    if (++lag > Neighbours::kAround) break;
    const bool is_in_one_visit = time - click.time <= Reading::kVisitGap;
    neighbours_.add(catalogue, click.slot, slot, weight * Neighbours::pair_at(lag, true, is_in_one_visit), now);
    neighbours_.add(catalogue, slot, click.slot, weight * Neighbours::pair_at(lag, false, false), now);
  }
}

void Crowd::count_history(const Catalogue& catalogue, std::span<const Slot> history, size_t first) {
  std::vector<Reading::Click> earlier;
  for (size_t i = first; i < history.size(); ++i) {
    earlier.clear();
    for (size_t lag = 1; lag <= std::min(i, Neighbours::kAround); ++lag)
      earlier.push_back({history[i - lag], Reading::kNever});
    count_pairs(catalogue, earlier, history[i], 1, clock_.time());
  }
}

void Crowd::set_neighbours(Neighbours& neighbours, size_t extent) {
  constexpr size_t kListed = 512;
  std::swap(neighbours_, neighbours);
  std::vector<std::pair<float, Slot>> read;
  for (Slot slot = 0; slot < extent; ++slot)
    if (neighbours_.clicks(slot) > 0)
      read.emplace_back(neighbours_.clicks(slot) + 10 * neighbours_.recent_clicks(slot), slot);
  const auto end = read.begin() + static_cast<ptrdiff_t>(std::min(read.size(), kListed));
  std::ranges::partial_sort(read, end, std::greater{});
  for (const auto& item : std::span(read.begin(), end)) lists_.note_hot(item.second);
}

void Crowd::forget_trends(size_t extent) {
  activity_ = {}, readerships_ = {};
  activity_.resize(extent);
  lists_.forget_clicks();
}

bool Crowd::end_event() {
  const uint64_t longest = clock_.is_real() || glance_.estimates->is_ranking ? kLongestRefresh : kLongestUntimedRefresh;
  return n_events_ - refreshed_after_ >= std::min(n_events_ / kRefreshShare, longest) || lists_.is_full() ||
         std::fabs(clock_.time() - refreshed_at_) > kRefreshSeconds;
}

void Crowd::refresh_estimates(bool is_ranking) {
  const auto events = static_cast<float>(n_events_ - std::exchange(refreshed_after_, n_events_));
  const auto seconds = static_cast<float>(std::fabs(clock_.time() - std::exchange(refreshed_at_, clock_.time())));
  // The first clicks were counted against a worse model, so they fade sooner.
  const float clicks = std::exchange(unfaded_clicks_, 0);
  n_slate_clicks_ += clicks;
  const float left = odds(-clicks / std::min(n_slate_clicks_ + 20, kClicksRemembered));
  ageing_.fade(left);
  fatigue_.fade(1 - events / kFatigueRemembered);

  auto next = std::make_shared<Estimates>();
  float most_attention = 0;
  for (size_t surface = 0; surface < kSurfaces; ++surface) {
    Attention& counts = attention_[surface];
    if (counts.is_used() || !glance_.estimates) counts.fade(left);
    next->attention[surface] =
        counts.is_used() || !glance_.estimates ? counts.curve() : glance_.estimates->attention[surface];
    if (counts.is_used()) most_attention = std::max(most_attention, next->attention[surface][0]);
  }
  for (size_t surface = 0; surface < kSurfaces; ++surface)
    for (float& value : std::span(next->attention[surface]).first(attention_[surface].is_used() ? Attention::kBins : 0))
      value /= most_attention;

  next->taste_weight = std::max(taste_weight_.value(), 0.02f);
  // It is never 0, since a free slot's appeal must stay barred.
  next->appeal_weight = clock_.is_real() ? 1 : std::max(appeal_weight_.value(), 1e-6f);
  next->tag_weight = tag_weight_.value();
  next->usual_timeliness = usual_timeliness_;
  next->click_rate = click_rate_;
  next->outside_share = is_ranking && !has_slates_ ? 1 : std::clamp(4 * outside_share_ - 2, 0.0f, 1.0f);
  next->pace = kFirstPace * std::exp(log_pace_);
  next->has_slates = has_slates_;
  next->is_ranking = is_ranking;
  next->fatigue = fatigue_.logits();
  next->ageing = ageing_.curve();
  // Learning about an item is worth more, the more clicks it may yet earn.
  constexpr float kClicksToExplore = 7, kMostBoldness = 2.2f;
  if (clock_.is_real()) horizon_ *= halved(seconds / next->ageing.half_life);
  for (size_t step = Ageing::kSteps; step--;) {
    const float freshness = next->ageing.freshness[step];
    const float boldness = std::min(
        0.5f * log_one_plus(horizon_ * odds(next->ageing.level + freshness) / kClicksToExplore), kMostBoldness);
    next->ages[step] = {freshness, boldness, 0};
    next->ages[step].lead = (boldness - next->ages.back().boldness) / std::sqrt(appeal::kPriorClicks);
  }
  publish(std::move(next));
}

void Crowd::refresh_lists(std::span<const Slot> slots, const float* scores, float least) {
  lists_.refresh(slots, scores, least, activity_, clock_.at(clock_.time()));
}

// A few items that are far ahead of all others have wrong times, and do not set the present.
void Crowd::find_newest_time(const Labels& labels) {
  constexpr size_t kMostStrays = 4;
  constexpr double kStrayGap = 30 * 86400;
  const std::span<const Slot> dated = labels.dated();
  const auto time_at = [&](size_t rank) { return labels.time(dated[dated.size() - 1 - rank]); };
  size_t first = 0;
  for (size_t rank = 1; rank < std::min(dated.size(), kMostStrays + 1); ++rank)
    if (time_at(rank - 1) > time_at(rank) + kStrayGap) first = rank;
  newest_time_ = dated.empty() ? NAN : std::clamp(time_at(first), -Clock::kLatest, Clock::kLatest);
  publish();
}

void Crowd::begin(Catalogue& catalogue) {
  const Labels& labels = catalogue.labels();
  activity_.resize(catalogue.codes().size());
  for (Slot slot = 0; slot < catalogue.codes().size(); ++slot)
    catalogue.set_standing(slot, appeal::standing(activity_[slot], Ageing::birth_at(labels.time(slot))));
  for (const Slot slot : labels.dated().last(std::min(labels.dated().size(), Shortlists::kNewest)))
    lists_.note_new(slot, labels, Clock::kLatest);
  find_newest_time(labels);
  refresh_estimates(false);
}

void Crowd::add_item(Catalogue& catalogue, Slot slot) {
  activity_.resize(catalogue.codes().size());
  if (n_slate_clicks_ > 0)
    activity_[slot].prior = inheritance_.value() * (appeal::prior_from_neighbours(catalogue.space(), slot) +
                                                    tag_appeals_.lift(catalogue.labels().keys(slot)));
  redate_item(catalogue, slot);
  if (!std::isnan(catalogue.labels().time(slot))) return;
  catalogue.set_standing(slot, appeal::standing(activity_[slot], Ageing::kJustAdded));
  just_added_.push_back(slot);
  if (just_added_.size() > 2 * catalogue.codes().size()) drop_repeats(just_added_);
}

void Crowd::redate_item(Catalogue& catalogue, Slot slot) {
  const Labels& labels = catalogue.labels();
  catalogue.set_standing(slot, appeal::standing(activity_[slot], Ageing::birth_at(labels.time(slot))));
  lists_.note_new(slot, labels, clock_.is_real() ? present() : Clock::kLatest);
  find_newest_time(labels);
}

void Crowd::remove_item(Slot slot) {
  activity_[slot] = {};
  lists_.remove(slot);
  neighbours_.remove(slot);
  if (slot < readerships_.size()) readerships_[slot] = {};
}

void Estimates::transfer(Archive& archive) {
  archive(taste_weight, appeal_weight, tag_weight, usual_timeliness, click_rate, outside_share, pace, has_slates,
          is_ranking, fatigue, ageing.level, ageing.half_life, ageing.freshness, attention);
  for (Age& age : ages) {
    archive(age.freshness, age.boldness, age.lead);
    archive.require(moderate(age.freshness) && moderate(age.boldness) && moderate(age.lead), "the ageing is wrong");
  }
  const auto is_share = [](float value) { return value >= 1e-12f && value <= 2; };
  archive.require(is_share(taste_weight) && is_share(appeal_weight) && moderate(tag_weight) &&
                      moderate(usual_timeliness) && is_count(click_rate) && outside_share >= 0 && outside_share <= 1 &&
                      pace >= 1 && std::ranges::all_of(fatigue, moderate) && moderate(ageing.level) &&
                      std::ranges::all_of(ageing.freshness, moderate) &&
                      std::ranges::all_of(attention | std::views::join, is_share),
                  "the estimates are wrong");
}

void Crowd::transfer(Archive& archive, const Catalogue& catalogue) {
  const size_t extent = catalogue.codes().size();
  Estimates estimates = archive.reading() ? Estimates() : *glance_.estimates;
  archive(clock_, estimates, tags_, tag_appeals_, inheritance_, ageing_, fatigue_, taste_weight_, appeal_weight_,
          tag_weight_);
  for (Attention& counts : attention_) archive(counts);
  activity_.transfer(archive, extent);
  lists_.transfer(archive, extent);
  contexts_.transfer(archive, catalogue.codes().width());
  neighbours_.transfer(archive, extent);
  drop_repeats(just_added_);
  archive.slots(just_added_, extent);
  archive(n_events_, refreshed_after_, refreshed_at_, newest_time_, has_slates_, readerships_, n_clicks_);
  for (float* number : {&n_slate_clicks_, &unfaded_clicks_, &outside_share_, &horizon_, &clicks_for_a_slate_,
                        &click_rate_, &n_slates_}) {
    archive(*number);
    archive.require(is_count(*number), "a running mean is wrong");
  }
  archive(usual_taste_, usual_timeliness_, log_pace_);
  archive.require(n_events_ - refreshed_after_ <= kLongestUntimedRefresh && is_time(refreshed_at_) && n_slates_ >= 1 &&
                      (std::isnan(newest_time_) || is_time(newest_time_)) && moderate(usual_taste_) &&
                      moderate(usual_timeliness_) && std::fabs(log_pace_) < 11,
                  "what users have taught together is wrong");
  if (archive.reading()) publish(std::make_shared<Estimates>(estimates));
}

}  // namespace pyrec
