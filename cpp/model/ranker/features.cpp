#include "model/ranker/features.h"

#include "model/all_terms.h"

namespace pyrec {
namespace {

template <class... Each>
struct TermList {
  static constexpr size_t kFeatures = (Each::kFeatures + ...);

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    ((Each::write(score, slots, out), out.values += Each::kFeatures * out.stride), ...);
  }
  static std::vector<const char*> names() {
    std::vector<const char*> all;
    (all.insert(all.end(), Each::kFeatures, Each::kName), ...);
    return all;
  }
};

// A new term is a file in model/terms/ and a name in this list. Terms that share a name in `explain` stand together.
using Terms =
    TermList<TasteTerm, AppealTerm, MemoryTerm, TrendTerm, ReadersTerm, FreshnessTerm, CoReadingTerm, TagTerm>;
static_assert(Terms::kFeatures <= kMostFeatures);

// What kind of reader this is just now. One in mid-visit has seen the front page and follows links, and the more so
// the sooner after a click. One who has read much has read the obvious.
std::array<float, kStates> state_of(const Moment& moment) {
  const Reading& reading = moment.user.reading;
  const double now = moment.instant().time;
  const auto away = static_cast<float>(std::min(std::fabs(now - reading.last_time), 3e6));
  const auto in_visit = std::ranges::count_if(
      reading.clicks, [=](const Reading::Click& click) { return now - click.time < Reading::kVisitGap; });
  if (!moment.model.settings.use_state) return {};
  return {static_cast<float>(reading.is_mid_visit(now)),
          halved(away / 120),
          log_one_plus(away / 60) / 4,
          log_one_plus(static_cast<float>(in_visit)),
          log_one_plus(reading.n_clicks) / 2,
          static_cast<float>(reading.clicks.empty()),
          reading.usual_age / 4,
          reading.usual_popularity / 2};
}

}  // namespace

std::span<const char* const> feature_terms() {
  static const std::vector<const char*> names = Terms::names();
  return names;
}

Features::Features(const LastingScore& score, std::span<const Slot> slots)
    : values_(Terms::kFeatures * ((slots.size() + 15) / 16 * 16)),
      inputs_{
          {values_.data(), values_.size() / Terms::kFeatures, Terms::kFeatures}, slots.size(), state_of(score.moment)} {
  std::ranges::fill(values_, 0);
  Terms::write(score, slots, inputs_.columns);
}

}  // namespace pyrec
