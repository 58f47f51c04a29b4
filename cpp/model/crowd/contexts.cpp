#include "model/crowd/contexts.h"

#include "base/fast_math.h"
#include "base/scratch.h"
#include "model/crowd/choice.h"

namespace pyrec {
namespace {

constexpr float kMostClicks = 2000;  // of a tag; ten times as many of a value: past that, older ones fade
constexpr float kTagPrior = 4, kSubjectPrior = 100;  // clicks, which shrink the lifts
constexpr float kNegligibleWeight = 0.02f;

}  // namespace

void Contexts::Value::aim() {
  length = std::sqrt(dot(sum, sum));
  const float scale = length > 0 ? (kUnit - 1) / length : 0;
  for (size_t i = 0; i < sum.size(); ++i) direction[i] = static_cast<int16_t>(static_cast<int32_t>(sum[i] * scale));
}

const Contexts::Value* Contexts::find(ContextKey key) const {
  for (size_t way = 0; way < kWays && !values_.empty(); ++way)
    if (const Value& value = values_[(key.value + way) % kValues]; value.key == key.value) return &value;
  return nullptr;
}

// A value is taken on at a click, in place of one that has had no more clicks than its rivals (Misra and Gries 1982).
Contexts::Value* Contexts::admit(ContextKey key, size_t width) {
  values_.resize(kValues);
  Value* place = &values_[key.value % kValues];
  for (size_t way = 1; way < kWays; ++way)
    if (Value& other = values_[(key.value + way) % kValues]; other.uses < place->uses) place = &other;
  if (place->uses > 1) return --place->uses, nullptr;
  *place = {{}, key.value, 0, std::vector<Tag>(kTags), std::vector<float>(width), std::vector<int16_t>(width), 0};
  return place;
}

float Contexts::tag_lift(const Value& value, const TagKeys& keys) {
  float sum = 0, n = 0;
  for (const TagKey key : keys) {
    if (!key) break;
    const Tag& tag = value.tags[key % kTags];
    sum += tag.key == key ? tag.lift : 0;
    ++n;
  }
  return n > 1 ? sum / n : sum;
}

// The subjects that tell readers apart have about three times the mean variance, weighted as the spread weighs them.
void Contexts::subject_lifts(const Value& value, const Space& space, std::span<const Slot> slots, float* lifts) {
  const float scale = value.length / (3 * space.spread * space.spread * (value.clicks + kSubjectPrior) * kUnit);
  Scratch<Products, 256> products(slots.size());
  space.codes.dots(value.direction.data(), 1, slots, products.data());
  for (size_t i = 0; i < slots.size(); ++i)
    lifts[i] = std::clamp(scale * space.codes.scale(slots[i]) * static_cast<float>(products[i][0]), -3.0f, 3.0f);
}

void Contexts::add_lifts(const Catalogue& catalogue, ContextKey key, std::span<const Slot> slots, float* lifts) const {
  const Value* value = find(key);
  if (!value) return;
  const Name& name = names_[name_of(key)];
  for (size_t i = 0; name.tags.value() > kNegligibleWeight && i < slots.size(); ++i)
    lifts[i] += name.tags.value() * tag_lift(*value, catalogue.labels().keys(slots[i]));
  if (value->length == 0 || name.subject.value() <= kNegligibleWeight) return;
  Scratch<float, 256> subjects(slots.size());
  subject_lifts(*value, catalogue.space(), slots, subjects.data());
  for (size_t i = 0; i < slots.size(); ++i) lifts[i] += name.subject.value() * subjects[i];
}

void Contexts::learn(const Catalogue& catalogue, ContextKey key, std::span<const Impression> shown,
                     std::span<const Counted> counted) {
  const Codes& codes = catalogue.codes();
  const size_t n = shown.size();
  float clicks = 0, expected = 0;
  for (const Counted& item : counted) clicks += item.clicks;
  Value* value = const_cast<Value*>(find(key));
  if (!value && !(clicks > 0 && (value = admit(key, codes.width())))) return;

  Name& name = names_[name_of(key)];
  Scratch<Slot, 64> slots(n);
  Scratch<float, 64> tags(n), subjects(n);
  std::ranges::transform(shown, slots.begin(), &Impression::slot);
  std::ranges::transform(slots, tags.begin(),
                         [&](Slot slot) { return tag_lift(*value, catalogue.labels().keys(slot)); });
  std::ranges::fill(subjects, 0);
  if (value->length > 0) subject_lifts(*value, catalogue.space(), slots, subjects.data());

  // A context in which people click more of everything favours no tag or subject.
  const float readiness = (value->clicks + 10) / (value->expected + 10);
  for (size_t i = 0; i < n; ++i) {
    const float chance = shown[i].voice > 0 ? shown[i].chance : 0;
    const float plain = chance * odds(-name.tags.value() * tags[i] - name.subject.value() * subjects[i]);
    expected += plain;
    for (const TagKey tag_key : catalogue.labels().keys(slots[i])) {
      if (!tag_key) break;
      Tag& tag = value->tags[tag_key % kTags];
      if (tag.key != tag_key) {  // two tags that share a place take it from each other as their clicks allow
        if (tag.clicks > counted[i].clicks) {
          tag.expected *= 1 - counted[i].clicks / tag.clicks, tag.clicks -= counted[i].clicks;
          continue;
        }
        tag = {{}, tag_key};
      }
      tag.add(counted[i].clicks, readiness * plain, kMostClicks);
      tag.lift = std::log((tag.clicks + kTagPrior) / (tag.expected + kTagPrior));
    }
    const float surprise =
        (counted[i].clicks - readiness * plain * odds(name.tags.value() * tags[i])) * codes.scale(slots[i]);
    const int8_t* __restrict code = codes.code(slots[i]);
    float* __restrict sum = value->sum.data();
    for (size_t j = 0, width = value->sum.size(); j < width; ++j) sum[j] += surprise * code[j];
  }
  const float before = value->clicks + clicks;
  value->add(clicks, expected, 10 * kMostClicks);
  if (clicks == 0) return;
  for (float& part : value->sum) part *= value->clicks / before;
  value->uses = std::min(value->uses + clicks, kMostClicks);
  value->aim();
  observe_choice(name.tags, shown, [&](size_t i) { return tags[i]; });
  observe_choice(name.subject, shown, [&](size_t i) { return subjects[i]; });
}

void Contexts::learn_click(const Catalogue& catalogue, Context context, Counted click, std::span<const Slot> others) {
  if (context.empty() || click.clicks == 0 || others.empty()) return;
  std::vector<Slot> slots{click.slot};
  std::ranges::copy(others, std::back_inserter(slots));
  std::vector<float> lifts(slots.size());
  for (const ContextKey key : context) add_lifts(catalogue, key, slots, lifts.data());
  float total = 0;
  for (float& lift : lifts) total += lift = odds(lift);
  std::vector<Impression> shown(slots.size());
  std::vector<Counted> counted(slots.size());
  for (size_t i = 0; i < slots.size(); ++i)
    shown[i].slot = slots[i], shown[i].chance = click.clicks * lifts[i] / total, shown[i].voice = 1;
  shown[0].clicked = true, counted[0] = click;
  for (const ContextKey key : context) learn(catalogue, key, shown, counted);
}

void Contexts::carry(const std::function<void(std::span<float>)>& carry) {
  for (Value& value : values_)
    if (!value.sum.empty()) carry(value.sum), value.aim();
}

void Contexts::transfer(Archive& archive, size_t width) {
  const auto transfer_value = [&](Value& value) {
    archive(value.key);
    if (!value.key) return;
    archive(value.uses, value.clicks, value.expected, value.tags, value.sum, value.direction, value.length);
    const auto is_sound = [](const Tag& tag) {
      return is_count(tag.clicks) && is_count(tag.expected) && moderate(tag.lift);
    };
    archive.require(is_count(value.uses) && is_count(value.clicks) && is_count(value.expected) &&
                        is_count(value.length) && value.tags.size() == kTags &&
                        std::ranges::all_of(value.tags, is_sound) && value.sum.size() == width &&
                        value.direction.size() == width && std::ranges::all_of(value.sum, moderate),
                    "a context is wrong");
  };
  for (Name& name : names_) archive(name);
  uint8_t has_values = !values_.empty();
  archive(has_values);
  values_.resize(has_values ? kValues : 0);
  for (Value& value : values_) transfer_value(value);
}

}  // namespace pyrec
