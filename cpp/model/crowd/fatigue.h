// What having ignored or clicked an item does to its odds. All users teach it.
//
//   factor(situation) = (clicks + prior) / (expected clicks + prior), and less for a repeat that seldom pays
#pragma once

#include <array>

#include "model/user/item_memory.h"

namespace pyrec {

// The situations in which a user can meet an item.
namespace situation {

// The steps since a click at which a new situation begins.
constexpr std::array<uint32_t, 14> kLags{0, 1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 64, 128, 255};

// The situations that follow kFresh count the times that an item was ignored in this session.
constexpr size_t kFresh = 0, kClickedEarlier = 1 + ItemRecord::kMaxShowings, kClickedThisSession = kClickedEarlier + 1;
constexpr size_t kInHistory = kClickedThisSession + kLags.size(), kCount = kInHistory + kLags.size();

inline size_t lag_class(uint32_t lag) {
  static constexpr auto kClasses = [] {
    std::array<uint8_t, kLags.back() + 1> classes{};
    for (uint8_t i = 0; i < kLags.size(); ++i) std::fill(classes.begin() + kLags[i], classes.end(), i);
    return classes;
  }();
  return kClasses[std::min(lag, kLags.back())];
}

inline size_t of(const ItemRecord& record, uint32_t now, uint32_t session_start) {
  if (record.clicked_this_session) return kClickedThisSession + lag_class(record.age(now));
  if (record.in_history) return kInHistory + lag_class(now - session_start);
  return record.ever_clicked && !record.showings ? kClickedEarlier : kFresh + record.showings;
}

}  // namespace situation

class Fatigue {
 public:
  using Logits = std::array<float, situation::kCount>;
  static constexpr float kHopeless = -40;  // no taste makes up for this

  void count(size_t situation, float clicks, float expected) {
    clicks_[situation] += clicks;
    expected_[situation] += expected;
  }
  // Old evidence fades, so a repeat that never paid is tried again one day.
  void fade(float left);
  Logits logits() const;

  void transfer(Archive& archive);

 private:
  std::array<double, situation::kCount> clicks_{}, expected_{};
};

}  // namespace pyrec
