#include "index/catalogue.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "base/parallel.h"

namespace pyrec {
namespace {

constexpr size_t kRowsPerTask = 1024;
constexpr float kLeastSpread = 1e-3f;  // below any that Codes::spread gives; scores are divided by it

void check_size(size_t n) {
  if (n > kMaxItems) throw BadInput(std::to_string(n) + " items are past the limit of " + std::to_string(kMaxItems));
}

uint64_t digest_of(Matrix vectors, size_t row) {
  return Id(std::string_view(reinterpret_cast<const char*>(vectors[row]), vectors.columns * sizeof(float))).hash();
}

// Calls encode(slot, buffer) for every slot, on all cores.
template <class Encode>
void encode_all(Codes& codes, size_t n, Encode encode) {
  codes.reserve(n), codes.resize(n);
  parallel_for((n + kRowsPerTask - 1) / kRowsPerTask, default_threads(), [&](size_t task) {
    std::vector<float> buffer(codes.width());
    for (size_t slot = task * kRowsPerTask; slot < std::min(n, (task + 1) * kRowsPerTask); ++slot)
      encode(static_cast<Slot>(slot), buffer);
  });
}

// The share of the items to link anew, by how far the new space has changed the cosines along links, beside what it
// has done to all of an item's alike.
float stale_share(const Codes& before, const Codes& after, const Graph& graph) {
  constexpr float kAllStale = 0.75f;  // spreads: at twice this, the links that stay cost 0.06 of recall
  float squares = 0, n = 0;
  int16_t old_query[kMaxDimension], new_query[kMaxDimension];
  for (const Slot slot : entry_points(graph.size(), 512)) {
    if (!after.has_vector(slot)) continue;
    before.as_query(slot, old_query), after.as_query(slot, new_query);
    float sum = 0, own_squares = 0;
    for (const Slot link : graph.links(slot)) {
      const float change = after.cosine(new_query, link) - before.cosine(old_query, link);
      sum += change, own_squares += change * change;
    }
    squares += own_squares - sum * sum / Graph::kDegree, n += Graph::kDegree;
  }
  return n > 0 ? std::sqrt(std::max(squares, 0.0f) / n) / (kAllStale * before.spread()) : 1;
}

}  // namespace

void Space::drop_factors(std::span<float> vector) const {
  for (size_t at = 0; at < factor_axes.size(); at += vector.size())
    shrink_along({&factor_axes[at], vector.size()}, 1, vector);
}

void Space::keep_factors(Slot slot, std::span<float> text) const {
  if (factor_axes.empty()) return;
  std::vector<float> old(codes.code(slot), codes.code(slot) + codes.width());
  normalise(old);
  std::vector<float> old_text = old;
  drop_factors(old_text);
  for (size_t i = 0; i < text.size(); ++i) text[i] = text_length(slot) * text[i] + old[i] - old_text[i];
  normalise(text);
}

void Catalogue::check(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) {
  if (vectors.columns > kMaxDimension)
    throw BadInput("the vectors have " + std::to_string(vectors.columns) + " dimensions; the limits are 1 and " +
                   std::to_string(kMaxDimension));
  check_size(vectors.rows);
  if (ids.size() != vectors.rows)
    throw BadInput("there are " + std::to_string(ids.size()) + " item ids for " + std::to_string(vectors.rows) +
                   " vectors");
  labels.check(ids.size());
  IdMap seen;
  for (const Id& id : ids) {
    if (id == kNoItem) throw BadInput("-1 cannot be an item id: it stands for no click");
    if (seen.find(id) != IdMap::kMissing) throw BadInput("duplicate item id " + id.quoted());
    seen.add(id);
  }
  check_directions(vectors);
}

void Catalogue::check_additions(Matrix vectors, std::span<const Id> ids, const NewLabels& labels) const {
  if (vectors.columns && !projection_.dimension())
    throw BadInput("the catalogue was made from ids alone, so its items take no vectors");
  if (!vectors.columns && projection_.dimension())
    throw BadInput("the catalogue has vectors of " + std::to_string(projection_.dimension()) +
                   " dimensions, so its items need them");
  if (vectors.columns != projection_.dimension())
    throw BadInput("the vectors have " + std::to_string(vectors.columns) + " dimensions, but the catalogue's have " +
                   std::to_string(projection_.dimension()));
  check(vectors, ids, labels);
  check_size(ids_.size() +
             std::ranges::count_if(ids, [this](const Id& id) { return ids_.find(id) == IdMap::kMissing; }));
}

Catalogue::Catalogue(Matrix vectors, std::span<const Id> ids, const NewLabels& labels,
                     std::span<const uint32_t> links) {
  check(vectors, ids, labels);
  projection_ = Projection(vectors);
  for (const Id& id : ids) ids_.add(id);
  labels_ = Labels(labels);
  space_.codes = Codes(projection_.width());
  encode_all(space_.codes, ids.size(), [&](Slot slot, std::span<float> buffer) {
    projection_.apply(vectors[slot], buffer);
    space_.codes.set(slot, buffer);
  });
  // A quick pass mends the draft, so that the broad one searches a sound graph.
  space_.graph = Graph(links, ids.size(), ids.empty() ? 0 : links.size() / ids.size())
                     .relinked(codes(), Graph::kQuick, default_threads())
                     .relinked(codes(), Graph::kBroad, default_threads());
  space_.cells = Cells(codes(), default_threads());
  space_.spread = codes().spread();
}

void Catalogue::find_copies(Copies rule, Matrix vectors) {
  stories_.begin(rule, codes(), graph(), projection_.dimension());
  for (Slot slot = 0; slot < vectors.rows; ++slot) stories_.set_text(slot, digest_of(vectors, slot));
}

void Catalogue::erase_code(Slot slot) {
  space_.codes.erase(slot);
  space_.graph.bypass(codes(), slot);
  space_.cells.remove(codes(), slot);
}

bool Catalogue::has_twin(const Id& id) const {
  if (!id.is_text) return ids_.find(Id(std::to_string(id.number))) != IdMap::kMissing;
  Id twin;
  std::from_chars(id.text.data(), id.text.data() + id.text.size(), twin.number);
  return std::to_string(twin.number) == id.text && ids_.find(twin) != IdMap::kMissing;
}

void Catalogue::refuse_unknown(const Id& id) const {
  std::string cause = "unknown item id " + id.quoted();
  if (has_twin(id))
    cause += id.is_text ? ": it is a string, but the catalogue has the integer " + std::string(id.text)
                        : ": it is an integer, but the catalogue has the string '" + id.quoted() + "'";
  throw BadInput(cause);
}

std::vector<float> Catalogue::placed(const float* vector) const {
  std::vector<float> plain(projection_.width());
  projection_.apply(vector, plain);
  if (space_.metric.empty()) return plain;
  std::vector<float> learned(plain.size());
  multiply(space_.metric, plain, learned);
  space_.drop_factors(learned);
  normalise(learned);
  return learned;
}

std::vector<float> Catalogue::vector_of(Slot slot) const {
  std::vector<float> vector(codes().code(slot), codes().code(slot) + codes().width());
  space_.drop_factors(vector);
  vector = projection_.restore(std::move(vector));
  const float radius = projection_.radius(codes().cosine(projection_.centre_query(), slot));
  for (size_t i = 0; i < vector.size(); ++i) vector[i] = projection_.centre()[i] + radius * vector[i];
  normalise(vector);
  return vector;
}

void Catalogue::set_fingerprint(Slot slot, uint64_t value) {
  if (value && slot >= fingerprints_.size()) fingerprints_.resize(ids_.extent());
  if (slot < fingerprints_.size()) fingerprints_[slot] = value;
  if (value) stories_.set_text(slot, value);
}

void Catalogue::set_caption(Slot slot, Caption caption) {
  if (slot >= captions_.size() && caption.title.size() + caption.link.size()) captions_.resize(ids_.extent());
  if (slot < captions_.size()) std::swap(captions_[slot], caption);
}

void Catalogue::relabel(Slot slot, const NewLabels& labels, size_t row) {
  if (!labels.tags.empty()) labels_.set_tags(slot, labels.tags[row]);
  if (!labels.times.empty()) labels_.set_time(slot, labels.times[row]);
  record(slot);
}

Catalogue::Placement Catalogue::place(Matrix vectors, std::span<const Id> ids, size_t row, size_t n_before) const {
  constexpr size_t kCells = 2;  // whose members the search starts from
  if (!vectors.columns) return {std::vector<float>(codes().width()), {}};
  const Slot slot = ids_.find(ids[row]);
  std::vector<float> vector = placed(vectors[row]);
  if (slot != IdMap::kMissing) space_.keep_factors(slot, vector);
  std::vector<int16_t> query(vector.size());
  write_query(vector, query.data());
  const std::vector<Slot> starts = space_.cells.members_near({query.data(), query.size()}, kCells);
  return {std::move(vector), graph().plan(codes(), query.data(), starts, slot, n_before)};
}

Slot Catalogue::put(Matrix vectors, std::span<const Id> ids, const NewLabels& labels, size_t row, Placement placement,
                    std::span<const Slot> since) {
  Slot slot = ids_.find(ids[row]);
  const bool is_new = slot == IdMap::kMissing;
  if (!is_new && !vectors.columns) return relabel(slot, labels, row), slot;
  Standing standing;
  if (is_new) {
    slot = ids_.add(ids[row]);
    removals_.note_return(ids[row], version_ + 1);
    space_.codes.resize(ids_.extent());
    if (slot < space_.text_lengths.size()) space_.text_lengths[slot] = 1;
  } else {
    standing = codes().standing(slot);
    erase_code(slot);
  }
  space_.codes.set(slot, placement.vector);
  space_.codes.set_standing(slot, standing);
  space_.graph.insert(codes(), slot, std::move(placement.links), since);
  space_.cells.insert(codes(), slot);
  stories_.insert(codes(), graph(), slot, is_new);
  stories_.set_text(slot, digest_of(vectors, row));
  ++n_unchecked_;
  set_fingerprint(slot, 0);
  relabel(slot, labels, row);
  return slot;
}

void Catalogue::remove(Slot slot) {
  removals_.add(ids_[slot], slot, version_ + 1, ids_.extent());
  stories_.remove(slot);
  ids_.remove(slot);
  labels_.set_tags(slot, {});
  labels_.set_time(slot, NAN);
  set_caption(slot, {});
  erase_code(slot);
  record(slot);
}

Space Catalogue::fitted_space(FittedSpace fitted) const {
  const size_t width = projection_.width(), n = ids_.extent();
  if (fitted.metric.size() != width * width || fitted.rows.size() != n * width || fitted.factor_axes.size() % width ||
      fitted.draft.size() % std::max<size_t>(n, 1))
    throw BadInput("the fitted model does not have the catalogue's shape");
  if (!std::ranges::all_of(fitted.metric, moderate) || !std::ranges::all_of(fitted.factor_axes, moderate))
    throw BadInput("the fitted model is not finite");
  const auto write = [&](Slot slot, std::span<float> vector) {
    std::copy_n(&fitted.rows[slot * width], width, vector.begin());
  };
  return recoded(std::move(fitted.metric), std::move(fitted.factor_axes), write, fitted.draft);
}

Space Catalogue::recoded(std::vector<float> metric, std::vector<float> factor_axes,
                         const std::function<void(Slot, std::span<float>)>& write,
                         std::span<const uint32_t> draft) const {
  const size_t n = ids_.extent(), threads = default_threads();
  Space space{Codes(projection_.width()), {}, Cells(), std::move(metric), std::move(factor_axes), {}, 0};
  if (!space.factor_axes.empty() && projection_.dimension()) space.text_lengths.resize(n, 1);
  encode_all(space.codes, n, [&](Slot slot, std::span<float> buffer) {
    if (!ids_.in_use(slot)) return;
    write(slot, buffer);
    normalise(buffer);
    space.codes.set(slot, buffer);
    if (space.text_lengths.empty()) return;
    space.drop_factors(buffer);
    space.text_lengths[slot] = std::max(std::sqrt(dot(buffer, buffer)), kLeastSpread);
  });
  if (draft.empty()) {
    const float share = stale_share(codes(), space.codes, graph());
    space.graph = graph().relinked(space.codes, share < 1 ? Graph::kQuick : Graph::kUsual, threads, share);
    space.cells = space_.cells.size() ? Cells(space_.cells, space.codes, threads) : Cells(space.codes, threads);
  } else {
    space.graph = Graph(draft, n, draft.size() / n).relinked(space.codes, Graph::kUsual, threads);
    space.cells = Cells(space.codes, threads);
  }
  space.spread = space.codes.spread();
  return space;
}

void Catalogue::swap_space(Space& space) {
  for (Slot slot = 0; slot < codes().size(); ++slot) space.codes.set_standing(slot, codes().standing(slot));
  std::swap(space_, space);
}

void Catalogue::transfer(Archive& archive) {
  archive(ids_, labels_, projection_);
  const size_t width = projection_.width(), n = ids_.extent();
  if (archive.reading()) space_.codes = Codes(width), space_.codes.reserve(n), space_.cells = Cells(width);
  archive(space_.codes, space_.graph, space_.metric, space_.spread);
  if (archive.version() == 1) {  // it has two tables that are no longer kept
    std::vector<Slot> most_appealing;
    Codes unfitted(width);
    archive(most_appealing, unfitted);
  }
  archive(version_, changes_, removals_);
  if (archive.version() >= 2) {
    space_.cells.transfer(archive, codes());
    stories_.transfer(archive, n);
    archive(fingerprints_);
  }
  archive.version() >= 3 ? archive(n_unchecked_, space_.factor_axes, space_.text_lengths, captions_)
                         : void(n_unchecked_ = n);
  if (!archive.reading()) return;
  const auto is_slot = [n](Slot slot) { return slot < n; };
  archive.require(codes().size() == n && graph().size() == n && removals_.extent() <= n,
                  "the catalogue's tables differ in length");
  archive.require((space_.metric.empty() || space_.metric.size() == width * width) &&
                      std::ranges::all_of(space_.metric, moderate) && space_.spread > kLeastSpread &&
                      moderate(space_.spread),
                  "the metric is wrong");
  archive.require(
      space_.factor_axes.size() % width == 0 && std::ranges::all_of(space_.factor_axes, moderate) &&
          std::ranges::all_of(space_.text_lengths, [](float length) { return length >= kLeastSpread && length < 2; }),
      "the factors are wrong");
  archive.require(
      changes_.size() == kChangesKept &&
          std::all_of(changes_.begin(), changes_.begin() + std::min<uint64_t>(version_, kChangesKept), is_slot),
      "a list of items is wrong");
  archive.require(ids_.find(kNoItem) == IdMap::kMissing, "an item has the id -1");
  for (Slot slot = 0; slot < n; ++slot) archive.require(codes().live(slot) == ids_.in_use(slot), "an item has no id");
  archive.require(labels_.extent() <= n, "a label has no item");
  if (archive.version() == 1) space_.cells = Cells(codes(), default_threads());
  if (archive.version() == 2) stories_.upgrade(fingerprints_);
  stories_.list_members(codes());
}

}  // namespace pyrec
