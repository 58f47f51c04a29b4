// The recommender as a C++ library.
//
// Any method may run beside any other. Calls for different users run in parallel, and those for one user take turns.
// Changes to the catalogue pause slates for one item at a time, and queue behind each other and behind a save.
#pragma once

#include <memory>

#include "engine/accounts.h"
#include "engine/audience.h"
#include "engine/batches.h"
#include "engine/lookups.h"
#include "engine/model_file.h"
#include "engine/refitter.h"
#include "engine/rehearsal.h"

namespace pyrec {

class Engine {
 public:
  Engine(Catalogue catalogue, size_t slate_size, Repeat repeat, uint64_t seed);
  static void check_slate_size(size_t slate_size);

  Accounts accounts() { return Accounts(state_); }
  void start_session(const Id& user);
  bool has_user(const Id& user) const;

  IdList recommend(const Id& user, const Request& request);
  DrawnSlate sample(const Id& user, const Request& request);
  void update(const Response& response);
  std::vector<IdList> recommend_many(std::span<const Id> users, const Request& request, size_t threads) {
    return recommend_batch(state_, users, request, threads);
  }
  void update_many(std::span<const Response> responses, size_t threads) { update_batch(state_, responses, threads); }
  // For the shards of a service. After the first call, the engine keeps what its events add to the items' counts, until
  // the next.
  std::vector<SharedEvent> take_shared_events() { return take_outbox(state_); }
  void witness(std::span<const SharedEvent> events) { witness_batch(state_, events); }
  void check_updates(std::span<const Response> responses) const { check_batch(state_, responses); }

  // With no items given, scores them all, in the order of `item_ids`.
  std::vector<float> score(const Id& user, std::optional<std::span<const Id>> items, std::optional<double> now = {},
                           Context context = {});
  std::vector<std::pair<const char*, float>> explain(const Id& user, const Id& item, std::optional<double> now = {},
                                                     Context context = {});
  // All that are eligible, unless the request has a k.
  ScoredIds rank(const Id& user, std::span<const Id> items, Request request, bool skips_unknown = false);
  ScoredIds trending(const std::optional<Id>& user, const Request& request) const {
    return trending_items(state_, user, request);
  }
  ScoredIds similar(const Id& item, const std::optional<Id>& user, const Request& request) const {
    return similar_items(state_, item, user, request);
  }
  ScoredIds search(std::span<const float> query, const std::optional<Id>& user, const Request& request) const {
    return matching_items(state_, query, user, request);
  }
  IdList because(const Id& user, const Id& item, size_t k) const { return likest_clicks(state_, user, item, k); }
  // The latest first.
  IdList latest_clicks(const Id& user) const;
  ScoredIds audience(const Id& item, size_t k, std::optional<double> now) const {
    return likeliest_users(state_, item, k, now);
  }
  // Of the feed's first places, or none before it has had feedback.
  std::vector<float> feed_attention(size_t n_places) const;
  std::shared_ptr<const Estimates> estimates() const { return state_.model.crowd.glance().estimates; }
  std::optional<double> clock() const { return state_.clock(); }
  std::vector<float> user_vector(const Id& user);
  // For benchmarks, which work the taste out anew from float vectors. The queries lie end to end.
  struct PlainTastes {
    std::vector<float> queries, biases, centre;
    float sharpness;
  };
  PlainTastes plain_tastes(const Id& user);
  size_t user_bytes(const Id& user);

  void add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels);
  // Throws what `add_items` would or, with no vectors, `relabel_items`.
  void check_items(std::optional<Matrix> vectors, std::span<const Id> ids, const NewLabels& labels) const;
  void remove_items(std::span<const Id> ids);
  void relabel_items(std::span<const Id> ids, const NewLabels& labels);
  void set_fingerprints(std::span<const Id> ids, std::span<const uint64_t> values);
  void set_captions(std::span<const Id> ids, std::span<const Caption> captions);
  bool has_item(const Id& item) const;
  // Those that the catalogue lacks, each once. With `or_expired`, also those that it had lately.
  IdList unknown_items(std::span<const Id> ids, bool or_expired) const;
  // Null for an unknown item.
  std::vector<std::optional<ItemFacts>> item_facts(std::span<const Id> ids) const;
  std::vector<float> item_vector(const Id& item) const;
  // Oldest first.
  IdList items_before(double time) const;
  // Those among some slots, from `first`, and the number of slots.
  std::pair<IdList, size_t> item_page(size_t first, size_t n) const;
  // Those that the filter names and no item has.
  Tags unknown_tags(const Filter& filter) const;
  bool has_times() const;
  uint64_t catalogue_version() const;
  Copies hidden_copies() const { return catalogue().stories().rule(); }
  IdList item_ids() const;
  IdList user_ids() const;
  size_t n_items() const;
  size_t n_users() const;
  size_t dimension() const { return catalogue().projection().dimension(); }
  size_t width() const { return catalogue().projection().width(); }
  size_t slate_size() const { return state_.slate_size; }
  Repeat repeat() const { return state_.model.repeat; }

  float setting(std::string_view name) const;
  void set_setting(std::string_view name, double value);

  std::unique_ptr<Rehearsal> rehearsal() { return std::make_unique<Rehearsal>(state_); }
  Refitter refitter() { return Refitter(state_); }

  std::unique_ptr<Engine> copy();
  void save(std::ostream& out, std::string notes) { write_model_file(state_, out, std::move(notes)); }
  static std::unique_ptr<Engine> load(std::istream& in, std::string& notes);

  void* owner = nullptr;  // for a binding: the object that holds this engine

 private:
  Engine() = default;
  const Catalogue& catalogue() const { return state_.model.catalogue; }

  State state_;
};

}  // namespace pyrec
