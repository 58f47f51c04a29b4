// The recommender as a C++ library.
//
// Any method may run beside any other. Calls for different users run in parallel, and those for one user take turns.
// Changes to the catalogue pause slates for one item at a time, and queue behind each other and behind a save.
#pragma once

#include <iosfwd>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalogue.h"
#include "click_model.h"

namespace pyrec {

// Ids that own their text, so that they outlive the lock under which they were read.
class IdList {
 public:
  void push_back(const Id& id) {
    if (id.is_text) texts_.resize(numbers_.size()), texts_.emplace_back(id.text);
    numbers_.push_back(id.number);
  }
  size_t size() const { return numbers_.size(); }
  bool has_text() const { return !texts_.empty(); }
  Id operator[](size_t i) const { return i < texts_.size() && texts_[i] ? Id(*texts_[i]) : Id(numbers_[i]); }
  void reserve(size_t n) { numbers_.reserve(n); }

 private:
  std::vector<int64_t> numbers_;
  std::vector<std::optional<std::string>> texts_;
};

struct Request {
  std::optional<size_t> k;   // the engine's slate size if unset
  std::vector<Id> excluded;  // unknown ids are ignored: the item may have expired
  Filter filter;
  bool exact = false;
};

// What a user did with a slate. `clicked` is kNoItem for no click, and kNoItem in the slate is padding.
struct Response {
  Id user;
  std::span<const Id> slate;
  Id clicked;
};

// The logged slates and clicks as the current model sees them, user after user. A refit learns from it.
struct Evidence {
  enum Kind : uint8_t { kIgnored, kClicked, kBareClick, kHistory };

  std::vector<int64_t> user_ends;  // one past each user's last event
  std::vector<Slot> slots;
  std::vector<uint8_t> kinds, tastes;
  std::vector<float> exposures, weights;
  std::vector<uint32_t> steps;
  std::vector<double> log_likelihoods;  // of each user's slates, each predicted before it was learned from
};

using NamedValues = std::map<std::string, double>;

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
  // These give what single calls in the same order would. A bad row stops a batch before it changes anything.
  std::vector<IdList> recommend_many(std::span<const Id> users, const Request& request, size_t threads);
  void update_many(std::span<const Response> responses, size_t threads);
  // Throws what `update_many` would.
  void check_updates(std::span<const Response> responses) const;

  // With no items given, scores them all, in the order of `item_ids`.
  std::vector<float> score(const Id& user, std::optional<std::span<const Id>> items);
  std::vector<float> user_vector(const Id& user);
  size_t user_bytes(const Id& user);

  void add_items(Matrix vectors, std::span<const Id> ids, const NewLabels& labels);
  void remove_items(std::span<const Id> ids);
  bool has_item(const Id& item) const;
  IdList item_ids() const;
  IdList user_ids() const;
  size_t n_items() const;
  size_t n_users() const;
  size_t dimension() const { return catalogue_.projection().dimension(); }
  size_t width() const { return catalogue_.projection().width(); }
  size_t slate_size() const { return slate_size_; }
  Repeat repeat() const { return repeat_; }

  float setting(std::string_view name) const;
  void set_setting(std::string_view name, double value);

  // A refit reads these, fits elsewhere, and calls `adopt`. The catalogue must not change in between.
  // `trial` replaces some settings for this call alone, and in `adopt` for good.
  Evidence evidence(size_t most_events, const NamedValues& trial);
  std::vector<float> plain_vectors() const;
  std::vector<float> metric() const;
  float spread() const;
  // `carry` takes a query of the old space to the new one, for users whose logs no longer tell everything.
  void adopt(std::vector<float> metric, std::vector<float> carry, Matrix vectors, std::span<const float> appeal,
             const NamedValues& trial);

  // Each user is taken as they stood at some moment during the call. `notes` are the caller's own.
  std::unique_ptr<Engine> copy();
  void save(std::ostream& out, std::string notes);
  static std::unique_ptr<Engine> load(std::istream& in, std::string& notes);

 private:
  class Visit;
  struct Resolved;

  Engine() = default;
  explicit Engine(const Habits& habits) : habits_(habits) {}
  ClickModel model() const { return {catalogue_.space(), settings_, habits_, repeat_}; }
  std::vector<size_t> check_rows(std::span<const Response> responses, size_t begin) const;
  void learn_rows(std::span<const Response> responses, std::span<const size_t> rows);
  User* find_user(const Id& id) const;
  User& known_user(const Id& id) const;
  User blank_user(const Id& id) const;
  void insert_user(const Id& id, User user);
  void ensure_user(const Id& id);
  void catch_up(User& user) const;
  void rebuild(User& user) const;
  Settings settings_with(const NamedValues& trial) const;
  IdList recommend_locked(const Id& user, const Request& request);
  void learn(User& user, const Feedback& feedback, Tally& tally) const;
  template <class Action>
  void for_each_user(Action action);
  template <class UserOf, class Action>
  void for_each_row(std::span<const size_t> rows, UserOf user_of, Action action);

  struct FreeUser {
    void operator()(User* user) const {
      user->~User();
      free_block(user, sizeof(User));
    }
  };

  mutable FairSharedLock lock_;  // shared by every call; exclusive while the tables below change shape
  std::mutex changing_;          // held from start to end of a change, a copy or a save
  Catalogue catalogue_;
  IdMap user_ids_;
  Array<std::unique_ptr<User, FreeUser>> users_;
  Settings settings_;
  Habits habits_;
  uint64_t slate_size_ = 0, seed_ = 0;
  Repeat repeat_ = Repeat::kNever;
  uint32_t space_version_ = 0;
  std::vector<float> carry_;
};

}  // namespace pyrec
