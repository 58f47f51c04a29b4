// The recommender as a C++ library.
//
// Any method may run beside any other. Calls for different users run in parallel, and those for one user take turns.
// Changes to the catalogue pause slates for one item at a time, and queue behind each other and behind a save.
#pragma once

#include <memory>

#include "engine/batches.h"
#include "engine/model_file.h"
#include "engine/refitter.h"

namespace pyrec {

class Engine {
 public:
  Engine(Catalogue catalogue, size_t slate_size, Repeat repeat, uint64_t seed);
  static void check_slate_size(size_t slate_size);

  void add_user(const Id& user, std::span<const Id> history);
  void remove_user(const Id& user);
  void start_session(const Id& user);
  bool has_user(const Id& user) const;

  IdList recommend(const Id& user, const Request& request);
  void update(const Response& response);
  std::vector<IdList> recommend_many(std::span<const Id> users, const Request& request, size_t threads) {
    return recommend_batch(state_, users, request, threads);
  }
  void update_many(std::span<const Response> responses, size_t threads) { update_batch(state_, responses, threads); }
  void witness(std::span<const Response> responses) { witness_batch(state_, responses); }
  void check_updates(std::span<const Response> responses) const { check_batch(state_, responses); }

  // With no items given, scores them all, in the order of `item_ids`.
  std::vector<float> score(const Id& user, std::optional<std::span<const Id>> items, std::optional<double> now = {});
  std::vector<std::pair<const char*, float>> explain(const Id& user, const Id& item, std::optional<double> now = {});
  IdList trending(const Request& request) const;
  // The latest time that has been learned from, unless the model counts events.
  std::optional<double> clock() const;
  std::vector<float> user_vector(const Id& user);
  // For benchmarks, which work the taste out anew from float vectors. The queries lie end to end.
  struct PlainTastes {
    std::vector<float> queries, biases, centre;
    float sharpness;
  };
  PlainTastes plain_tastes(const Id& user);
  size_t user_bytes(const Id& user);

  void add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels);
  void remove_items(std::span<const Id> ids);
  bool has_item(const Id& item) const;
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

  Refitter refitter() { return Refitter(state_); }

  std::unique_ptr<Engine> copy();
  void save(std::ostream& out, std::string notes) { write_model_file(state_, out, std::move(notes)); }
  static std::unique_ptr<Engine> load(std::istream& in, std::string& notes);

 private:
  // Calls action(user) with the user locked, or with a blank one.
  template <class Action>
  auto with_user(const Id& id, Action action);

  Engine() = default;
  const Catalogue& catalogue() const { return state_.model.catalogue; }

  State state_;
};

}  // namespace pyrec
