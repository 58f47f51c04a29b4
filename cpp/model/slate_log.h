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
    make_room(feedback.slate.size());
    for (size_t i = 0; i < feedback.slate.size(); ++i)
      words_.push_back(feedback.slate[i] | (i ? 0 : kFirst) | (i == feedback.clicked ? kClicked : 0) |
                       (feedback.bare ? kBare : 0));
  }

  void add_session() {
    if (words_.empty() || words_.back() & kSession) return;
    make_room(1);
    words_.push_back(kNoSlot | kFirst | kSession);
  }

  // Calls on_session() and on_feedback(Feedback) in the order of events. Items that are gone are left out, and so are
  // the slates in which they were clicked.
  template <class OnSession, class OnFeedback>
  void read(OnSession on_session, OnFeedback on_feedback) const {
    std::vector<Slot> slate;
    for (size_t at = 0; at < words_.size();) {
      const uint32_t first = words_[at];
      Feedback feedback{.slate = {}, .bare = (first & kBare) != 0};
      bool usable = true;
      slate.clear();
      do {
        const Slot slot = words_[at] & kNoSlot;
        if (words_[at] & kClicked) {
          feedback.clicked = slate.size();
          usable = slot != kNoSlot;
        }
        if (slot != kNoSlot) slate.push_back(slot);
      } while (++at < words_.size() && !(words_[at] & kFirst));
      feedback.slate = slate;
      feedback.bare &= feedback.clicked != Feedback::kNoClick;
      if (first & kSession) on_session();
      if (usable && !slate.empty()) on_feedback(feedback);
    }
  }

  template <class Test>
  void erase_if(Test gone) {
    for (uint32_t& word : words_) {
      if ((word & kNoSlot) == kNoSlot || !gone(word & kNoSlot)) continue;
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
    const auto valid = [extent](uint32_t word) { return (word & kNoSlot) == kNoSlot || (word & kNoSlot) < extent; };
    archive.require(words_.size() <= kMaxWords && std::ranges::all_of(words_, valid), "a log is wrong");
  }

 private:
  static constexpr uint32_t kFirst = 1u << 31, kClicked = 1u << 30, kBare = 1u << 29, kSession = 1u << 28;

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
