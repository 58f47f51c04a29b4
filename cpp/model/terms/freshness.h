// How new an item is, by its time or else by when it was added. One with neither counts as old.
//
//   freshness(i) = sum over half-lives h of w_h log(1 + 8 * 2^(-age / h)) + w [i is newer than the user's last visit]
#pragma once

#include "base/scratch.h"
#include "model/terms/term.h"

namespace pyrec {

class Freshness : public Term {
  static constexpr std::array<float, 4> kAgeHalfLives{20, 600, 3 * 3600, 2 * 86400};  // seconds
  static constexpr float kAtBirth = 8;    // so that each feature falls evenly for about three half-lives
  static constexpr double kSkew = 86400;  // seconds: a time further ahead than a wrong zone explains is no time

 public:
  static constexpr const char* kName = "freshness";
  static constexpr size_t kFeatures = kAgeHalfLives.size() + 1;

  void write(const Moment& moment, std::span<const Slot> slots, Columns out) const {
    if (!moment.settings.use_freshness) return;
    const double last_visit = moment.reading.last_visit(moment.now.time);
    const double away = last_visit == Reading::kNever ? 0 : moment.now.time - last_visit;
    Scratch<float, 256> ages(out.stride);
    std::ranges::fill(ages, 0);
    for (size_t i = 0; i < slots.size(); ++i) {
      double age = moment.item_time - moment.catalogue.labels().time(slots[i]);
      if (std::isnan(age) && slots[i] < arrivals_.size())
        age = arrivals_[slots[i]] == moment.now.clock ? 0 : moment.now.time - arrivals_[slots[i]];
      if (!(age > -kSkew)) continue;
      ages[i] = static_cast<float>(std::clamp(age, 0.0, 1e18));
      for (size_t k = 0; k < kAgeHalfLives.size(); ++k) out[k][i] = 1;
      out[kFeatures - 1][i] = ages[i] < away;
    }
    for (size_t k = 0; k < kAgeHalfLives.size(); ++k)
      kernels().faded_logs(out[k], ages.data(), out.stride, kAtBirth, 1 / kAgeHalfLives[k]);
  }

  void add_item(const Moment& moment, Slot slot) {
    if (!std::isnan(moment.catalogue.labels().time(slot))) return;
    if (slot >= arrivals_.size()) arrivals_.resize(slot + 1, NAN);
    latest_arrival_ = arrivals_[slot] = moment.now.time;
  }
  // What came during a quiet spell is new at the end of it.
  void end_quiet_spell(double from, double to) {
    if (latest_arrival_ < from) return;
    for (double& arrival : arrivals_)
      if (arrival == from) arrival = to;
    latest_arrival_ = to;
  }
  void remove_item(Slot slot) {
    if (slot < arrivals_.size()) arrivals_[slot] = NAN;
  }
  void transfer(Archive& archive, size_t) { archive(arrivals_, latest_arrival_); }

 private:
  Array<double> arrivals_;  // by the model's clock
  double latest_arrival_ = Reading::kNever;
};

}  // namespace pyrec
