// What all users teach together as they click: the clock, each item's activity, and what the score should weigh.
#pragma once

#include "base/locks.h"
#include "model/feedback.h"
#include "model/ranker/weights.h"

namespace pyrec {

// The items that are worth a look for everyone, since no taste leads to them.
struct Lists {
  static constexpr size_t kHot = 640, kNewest = 128, kJustClicked = 16, kTrials = 256;

  void remove(Slot slot) {
    for (std::vector<Slot>* list : {&hot, &shortlist, &newest, &just_clicked, &trials}) std::erase(*list, slot);
  }
  static void push(std::vector<Slot>& list, Slot slot, size_t most) {
    if (list.size() >= most) list.erase(list.begin());
    list.push_back(slot);
  }
  // Keeps the list in the order of the items' times, so that an archive that is added late hides no news.
  static void push_by_time(std::vector<Slot>& list, Slot slot, size_t most, const Labels& labels, double present);
  void transfer(Archive& archive, size_t extent);

  std::vector<Slot> hot;                   // clicked or featured lately, or much; it is thinned out past kHot
  std::vector<Slot> shortlist;             // the best of the hot and the newest, as of the last refresh
  std::vector<Slot> newest, just_clicked;  // the latest last
  std::vector<Slot> trials;                // new items that have not been shown enough to judge
};

// The lock guards this and the terms' state. It is taken after a user's.
struct Crowd {
  static constexpr float kFirstTrust = 3;  // expected clicks: items' appeals differ by about 0.6 logits

  // These need no lock. They and the items' appeals are all that a user's own learning reads, and they change only at
  // pauses, after fixed numbers of updates. So a batch can learn its users on any number of threads between them.
  struct Published {
    Relaxed<float> taste_weight = 1;
    Relaxed<float> first_level = 0;       // logits of a click on a user's first slate
    Relaxed<bool> timely = false;         // the timely terms have been predicting better than nothing
    Relaxed<bool> appeal = false;         // and so have the appeals
    Relaxed<bool> featured = false;       // someone else chooses the slates
    Relaxed<bool> single_slates = false;  // a click on a slate of one item is no click from outside
    Relaxed<bool> has_trials = false;
  };

  // The counts, among the next n updates, after which there is a pause.
  std::vector<size_t> pauses(size_t n) const;
  uint64_t period() const;
  float trust() const { return kFirstTrust * std::exp(log_trust.value); }
  // Takes on the items of a new catalogue, or of a file that has no crowd.
  void begin(const Catalogue& catalogue);
  void find_newest_time(const Labels& labels);
  void transfer(Archive& archive, const Catalogue& catalogue);

  mutable FairSharedLock lock;
  Published published;
  Clock clock;
  Activity activity;
  Lists lists;
  Weights weights;        // of the score
  Weights reach_weights;  // of what is featured
  Learned taste_weight;   // less 1
  Learned log_trust;      // in an appeal's prior, against kFirstTrust
  Learned first_level;
  FeatureVector single_features{};  // the running mean over slates of one item
  double newest_time = 0;           // of the items: the present, for a model with no real clock
  double refreshed_at = 0;
  uint64_t updates = 0, slates = 0, lessons = 0;
  uint64_t added_at = 0;  // the update that follows the latest new item
  Gain timely_gain, appeal_gain;
  // Running sums and means.
  float foreign = 0;                                // the share of slates that pyrec would not have made
  float clicks = 1, predicted = 1, n_slates = 2;    // of the slates
  float single_misses = 0;                          // the share of slates of one item that had no click
  std::optional<std::vector<CountedEvent>> outbox;  // what other shards have yet to be told, if there are any
  std::vector<Slot> changed;                        // items whose appeal awaits the next pause
};

}  // namespace pyrec
