// One user's latest slates and clicks, kept for refits.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/pages.h"
#include "io/archive.h"
#include "model/feedback.h"

namespace pyrec {

class SlateLog {
 public:
  static constexpr size_t kMaxWords = 16384;

  void add(const Feedback& feedback) {
    if (feedback.slate.size() > kMaxWords / 4) return void(complete_ = false);
    make_room(feedback.slate.size() + 2);
    for (size_t i = 0; i < feedback.slate.size(); ++i)
      words_.push_back(feedback.slate[i] | (i ? 0 : kFirst) | (feedback.was_clicked(i) ? kClicked : 0) |
                       (feedback.bare ? kBare : 0));
    if (feedback.surface != Surface::kFeed) words_.push_back(kSurface | static_cast<uint32_t>(feedback.surface));
    if (feedback.weight != 1) words_.push_back(kWeight | static_cast<uint32_t>(feedback.weight * kWeightUnits + 0.5f));
  }

  void add_session() {
    if (words_.empty() || words_.back() & kSession) return;
    make_room(1);
    words_.push_back(kNoSlot | kFirst | kSession);
  }

  // Calls on_session() and on_feedback(Feedback) in the order of events. Items that are gone are left out, and so are
  // the slates whose clicks were all on them.
  template <class OnSession, class OnFeedback>
  void read(OnSession on_session, OnFeedback on_feedback) const {
    std::vector<Slot> slate;
    std::vector<uint32_t> clicks;
    for (size_t at = 0; at < words_.size();) {
      const uint32_t first = words_[at];
      float weight = 1;
      Surface surface = Surface::kFeed;
      bool any_click = false;
      slate.clear();
      clicks.clear();
      do {
        const Slot slot = slot_in(words_[at]);
        if (words_[at] & kWeight)
          weight = std::min(static_cast<float>(words_[at] & kNoSlot) / kWeightUnits, kMaxClickWeight);
        if (words_[at] & kSurface) surface = static_cast<Surface>((words_[at] & kNoSlot) % kSurfaces);
        any_click |= (words_[at] & kClicked) != 0;
        if (slot == kNoSlot) continue;
        if (words_[at] & kClicked) clicks.push_back(static_cast<uint32_t>(slate.size()));
        slate.push_back(slot);
      } while (++at < words_.size() && !(words_[at] & kFirst));
      const Feedback feedback{slate, clicks, first & kBare && slate.size() == 1 && !clicks.empty(), weight, surface};
      const bool usable = !any_click || !clicks.empty();
      if (first & kSession) on_session();
      if (usable && !slate.empty()) on_feedback(feedback);
    }
  }

  void append(const SlateLog& later) {
    later.read([this] { add_session(); }, [this](const Feedback& feedback) { add(feedback); });
    complete_ &= later.complete_;
  }

  template <class Test>
  void erase_if(Test gone) {
    for (uint32_t& word : words_) {
      if (slot_in(word) == kNoSlot || !gone(slot_in(word))) continue;
      word |= kNoSlot;
      complete_ = false;
    }
  }

  // Whether the log still tells everything that the user did.
  bool complete() const { return complete_; }
  void mark_incomplete() { complete_ = false; }
  size_t size() const { return words_.size(); }
  void fetch() const { prefetch(words_.data() + words_.size()); }
  size_t bytes() const { return bytes_of(words_); }

  void transfer(Archive& archive, size_t extent) {
    archive(words_, complete_);
    const auto valid = [extent](uint32_t word) { return slot_in(word) == kNoSlot || slot_in(word) < extent; };
    archive.require(words_.size() <= kMaxWords && std::ranges::all_of(words_, valid), "a log is wrong");
  }

 private:
  static constexpr uint32_t kFirst = 1u << 31, kClicked = 1u << 30, kBare = 1u << 29, kSession = 1u << 28;

  static constexpr uint32_t kWeight = 1u << 27;   // the word holds the weight of its slate's clicks, and no item
  static constexpr uint32_t kSurface = 1u << 26;  // the same for where it was shown
  static constexpr float kWeightUnits = 65536;

  static Slot slot_in(uint32_t word) { return word & (kWeight | kSurface) ? kNoSlot : word & kNoSlot; }

  void make_room(size_t n) {
    if (words_.empty()) words_.reserve(128);
    if (words_.size() + n <= kMaxWords) return;
    const auto starts_record = [](uint32_t word) { return word & kFirst; };
    words_.erase(words_.begin(), std::find_if(words_.begin() + kMaxWords / 4, words_.end(), starts_record));
    complete_ = false;
  }

  Array<uint32_t> words_;  // a slot and flags for each item shown
  uint8_t complete_ = true;
};

}  // namespace pyrec
