// How much more of an item's tags the user reads than everyone does, whether it shares one with their last click, and
// how much its tags are read.
//
//   liking(i) = the mean over its tags of log((3 + the user's clicks on it / its share of all clicks) / (3 + their
//   clicks))
#pragma once

#include "model/terms/term.h"

namespace pyrec {

struct TagTerm {
  static constexpr const char* kName = "tag";
  static constexpr size_t kFeatures = 3;

  static void write_likings(const Moment& moment, std::span<const Slot> slots, float* likings) {
    constexpr float kPriorClicks = 3;     // of an average reader, added to each user's
    constexpr float kLeastShare = 0.01f;  // so that one click on a rare tag is no passion
    const Reading& reading = moment.user.reading;
    if (reading.tags.empty() || !moment.model.settings.use_tag) return void(std::fill_n(likings, slots.size(), 0));
    std::array<uint8_t, 256> places{};  // by the low bits of a key, from 1; of two that collide, the later stays
    std::array<float, Reading::kTags + 1> own{};
    std::array<TagKey, Reading::kTags + 1> keys{};
    for (uint8_t place = 1; const auto& [key, clicks] : reading.tags) {
      keys[place] = key;
      own[place] = log_one_plus(clicks / (std::max(moment.model.crowd.tags().share(key), kLeastShare) * kPriorClicks));
      places[key % places.size()] = place;
      ++place;
    }
    const float unread = -log_one_plus(reading.tagged_clicks / kPriorClicks);
    for (size_t i = 0; i < slots.size(); ++i) {
      float sum = 0, n = 0;
      for (const TagKey key : moment.model.catalogue.labels().keys(slots[i])) {
        if (!key) break;
        const uint8_t place = places[key % places.size()];
        sum += unread + (keys[place] == key ? own[place] : 0);
        ++n;
      }
      likings[i] = n > 1 ? sum / n : sum;
    }
  }

  static void write(const LastingScore& score, std::span<const Slot> slots, Columns out) {
    const Moment& moment = score.moment;
    const Labels& labels = moment.model.catalogue.labels();
    if (!labels.has_tags() || !moment.model.settings.use_tag) return;
    write_likings(moment, slots, out[0]);
    const TagKeys last =
        moment.user.reading.clicks.empty() ? TagKeys{} : labels.keys(moment.user.reading.clicks[0].slot);
    for (size_t i = 0; i < slots.size(); ++i) {
      for (const TagKey key : labels.keys(slots[i])) {
        if (!key) break;
        out[1][i] += static_cast<float>(std::ranges::count(last, key));
        out[2][i] = std::max(out[2][i], moment.model.crowd.tags().share(key));
      }
    }
    kernels().faded_logs(out[2], nullptr, out.stride, 100, 0);
  }
};

}  // namespace pyrec
