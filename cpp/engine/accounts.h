// What is done to a user other than by feedback: adding, blocking, merging, exporting and removing.
#pragma once

#include "engine/calls.h"
#include "engine/state.h"

namespace pyrec {

// All that is kept about a user, by the callers' ids.
struct UserFacts {
  struct Event {
    IdList slate, clicked;  // both are empty where a session starts
    bool from_outside = false;
    float weight = 1;
  };
  struct Liking {
    std::vector<float> vector;
    float bias, evidence;
  };

  IdList history, clicked, shown, blocked_items, disliked;
  Tags blocked_tags;
  std::vector<Event> events;
  std::vector<Liking> tastes;
  std::optional<double> last_active;
};

// The times before which a user's last activity makes them idle. One who has none with a time is never idle.
struct Idleness {
  double anyone, visitors;
};

// A view. Each method takes the locks that it needs.
class Accounts {
 public:
  explicit Accounts(State& state) : state_(state) {}

  void add(const Id& user, std::span<const Id> history, bool skips_unknown = false);
  // These three create an unknown user, and refuse an erased one.
  void add_history(const Id& user, std::span<const Id> items, bool skips_unknown = false);
  void block(const Id& user, std::span<const Id> items, const Tags& tags);
  void dislike(const Id& user, const Id& item, std::optional<double> now);
  void unblock(const Id& user, std::span<const Id> items, Tags tags);
  // `for_good` keeps updates from creating the user, who need not be known yet.
  void remove(const Id& user, bool for_good = false);
  uint32_t erasures(const Id& user) const;

  // Does nothing for an unknown user.
  void note_visit(const Id& user, double now);
  IdList idle(Idleness idleness) const;
  // Those of the users who are still idle, and returns them.
  IdList remove_idle(std::span<const Id> users, Idleness idleness);

  // Nothing runs meanwhile, so no update for the visitor is lost. An unknown visitor changes nothing.
  void merge(const Id& visitor, const Id& into);
  // A user as bytes, which this engine or one with the same catalogue can add to another user.
  std::string pack(const Id& user) const;
  void absorb(const Id& user, const std::string& packed);

  UserFacts facts(const Id& user) const;
  // One of a user's queries, for the callers' vectors.
  std::vector<float> plain_query(const int16_t* query) const;

 private:
  bool is_idle(UserRecord& record, Idleness idleness) const;
  void begin(StoredUser& user, std::span<const Slot> history) const;
  void join(StoredUser& user, const StoredUser& other) const;
  // Calls action(user) with the user locked. A new one is added only if that does not throw.
  template <class Action>
  void change(const Id& id, Action action, bool revives = false);

  State& state_;
};

}  // namespace pyrec
