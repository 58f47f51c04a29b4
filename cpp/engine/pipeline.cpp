#include "engine/pipeline.h"

namespace pyrec {
namespace {

constexpr size_t kFewItems = 112;  // that pass a filter are scored as quickly as they are searched
constexpr size_t kDeeper = 4;      // times as many candidates, when too few have survived

// Offers the selection what the sources find under one filter. Returns whether that was every item that passes.
bool retrieve_and_score(const Pipeline& pipeline, const ItemFilter& filter, size_t n, bool exact,
                        Selection& selection) {
  const bool scans = exact || pipeline.sources.empty() || n > Search::kMostWanted ||
                     filter.most_fitting() <= std::max(kFewItems, 2 * n);
  Query query{pipeline.subject, filter, n};
  Candidates found;
  found.reserve(std::min<size_t>(n, 64));
  const auto ask = [&](Source* source, bool is_assured) {
    query.offered = selection.offered();
    found.clear();
    source(query, found);
    if (!is_assured) selection.drop_offered(found);
    if (found.empty()) return;
    query.floor = std::max(query.floor, pipeline.score(found, is_assured || scans ? SIZE_MAX : n));
    selection.offer(found, is_assured);
  };
  for (Source* source : scans ? std::span(&pipeline.everything, 1) : pipeline.sources) ask(source, false);
  for (Source* source : pipeline.assured) ask(source, true);
  return scans;
}

}  // namespace

Slate run(const Pipeline& pipeline, const ResolvedRequest& request) {
  const Catalogue& catalogue = pipeline.subject.moment.model.catalogue;
  Selection selection(catalogue, request.controls, pipeline.order);
  const std::vector<Boosts::Tier> tiers = request.controls.boosts.tiers(catalogue.labels());
  size_t n = request.exact ? catalogue.ids().size() : selection.n_wanted();
  for (Tags full_tags; request.controls.k > request.controls.pins.size();) {
    const auto ask = [&](const ItemFilter& filter) {
      return retrieve_and_score(pipeline, filter, n, request.exact, selection);
    };
    selection.begin_round(n);
    const bool everything = full_tags.empty() ? ask(request.filter) : ask(request.filter.narrowed({}, full_tags));
    for (const Boosts::Tier& tier : everything ? std::span<const Boosts::Tier>() : tiers)
      ask(request.filter.narrowed(tier.needed, tier.barred).narrowed({}, full_tags));
    if (selection.end_round(everything) || everything) break;

    // Too few survived. The next round leaves out the tags that have reached their caps, or else looks deeper.
    const size_t n_full = full_tags.size();
    full_tags = selection.full_tags();
    if (full_tags.size() == n_full) n *= kDeeper;
  }
  return std::move(selection).slate();
}

}  // namespace pyrec
