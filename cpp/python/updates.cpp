// The methods that learn from slates and clicks, singly and in batches.
#include <ranges>

#include <pybind11/stl.h>

#include <deque>
#include "base/scratch.h"

#include "python/vectorcall.h"

namespace pyrec::python {
namespace {

float to_weight(py::handle weight) {
  return weight.is_none() ? 1 : static_cast<float>(to_number(weight, "weight", kMaxClickWeight));
}

std::optional<size_t> to_seen(py::handle seen) {
  return seen.is_none() ? std::nullopt : std::optional(to_count(seen, "seen", 0));
}

Surface to_surface(py::handle logged, py::handle name) {
  constexpr std::array<std::string_view, 4> kLists{"similar", "search", "trending", "rank"};
  const std::string_view text = name.is_none() ? "feed" : to_text(name, "surface");
  const auto index = std::ranges::find(kLists, text) - kLists.begin();
  if (index == std::ssize(kLists) && text != "feed")
    throw BadInput("surface must be 'feed', 'similar', 'search', 'trending' or 'rank', not '" + std::string(text) +
                   "'");
  if (to_flag(logged)) return Surface::kLogged;
  return text == "feed" ? Surface::kFeed : static_cast<Surface>(static_cast<ptrdiff_t>(Surface::kRelated) + index);
}

// The result of a call that takes skip_unknown.
py::object skipped(const Engine& engine, std::span<const Id> items, bool skips_unknown) {
  return skips_unknown ? py::object(from_ids(briefly([&] { return engine.unknown_items(items, true); }))) : py::none();
}

// Whether it holds several values, and is no id, time or number itself.
bool is_several(py::handle value) {
  PyObject* object = value.ptr();
  if (PyList_Check(object)) return true;
  if (value.is_none() || PyLong_Check(object) || PyFloat_Check(object) || PyUnicode_Check(object) ||
      PyBytes_Check(object))
    return false;
  return py::isinstance<py::iterable>(value);
}

py::object update(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user",         "slate", "clicked", "now",     "weight",
                                     "skip_unknown", "seen",  "logged",  "context", "surface"};
  const auto [user, slate, clicked, now, weight, skip_unknown, seen, logged, context, surface] =
      parse("update", kNames, 2, 5, args, n_args, keywords);
  const py::tuple items = to_tuple(slate, "the slate");
  Scratch<Id, 8> ids(items.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = to_id(PyTuple_GET_ITEM(items.ptr(), i), "an item id");
  Response response{to_id(user, "a user id"), ids, {}, to_event_time(engine, now), to_weight(weight), false,
                    to_flag(skip_unknown)};
  const std::vector<ContextKey> keys = to_context(context);
  response.context = keys, response.seen = to_seen(seen), response.surface = to_surface(logged, surface);
  Ids several;
  if (is_several(clicked)) {
    several.append(clicked, "clicked", "a clicked item");
    response.clicked = Clicked(several.ids);
  } else if (!clicked.is_none()) {
    response.clicked = to_id(clicked, "the clicked item");
  }
  briefly([&] { engine.update(response); });
  return skipped(engine, ids, response.skips_unknown);
}

Response outside_click(const Id& user, const Id& item, std::optional<double> now, float weight) {
  if (item == kNoItem) throw BadInput("-1 cannot be clicked: it stands for no click");
  return {user, {&item, 1}, item, now, weight, true};
}

py::object click(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user", "item", "now", "weight", "context"};
  const auto [user, item, now, weight, context] = parse("click", kNames, 2, 4, args, n_args, keywords);
  const Id id = to_id(item, "an item id");
  Response response = outside_click(to_id(user, "a user id"), id, to_event_time(engine, now), to_weight(weight));
  const std::vector<ContextKey> keys = to_context(context);
  response.context = keys;
  briefly([&] { engine.update(response); });
  return py::none();
}

// Gives a field of each row its value, from one for all or one for each.
template <class Field, class Convert>
void set_column(std::span<Response> rows, py::handle given, const char* what, Field field, Convert convert) {
  if (!is_several(given) || py::isinstance(given, py::module_::import("collections.abc").attr("Mapping")))
    return void(std::ranges::fill(rows | std::views::transform(field), convert(given)));
  const py::tuple values = to_tuple(given, what);
  if (values.size() != rows.size())
    throw BadInput("there are " + std::to_string(values.size()) + " values of " + what + " for " +
                   std::to_string(rows.size()) + " rows");
  for (size_t row = 0; row < rows.size(); ++row) {
    try {
      rows[row].*field = convert(values[row]);
    } catch (const BadInput& error) {
      throw BadInput("row " + std::to_string(row) + ": " + error.what());
    }
  }
}

// `values` start with now, weight, skip_unknown and context. Returns what owns the rows' contexts.
[[nodiscard]] std::deque<std::vector<ContextKey>> set_columns(const Engine& engine, std::span<Response> rows,
                                                              const py::handle* values) {
  std::deque<std::vector<ContextKey>> contexts;
  set_column(rows, values[0], "now", &Response::now, [&](py::handle value) { return to_event_time(engine, value); });
  set_column(rows, values[1], "weight", &Response::weight, to_weight);
  std::ranges::fill(rows | std::views::transform(&Response::skips_unknown), to_flag(values[2]));
  set_column(rows, values[3], "context", &Response::context,
             [&](py::handle value) { return Context(contexts.emplace_back(to_context(value))); });
  return contexts;
}

// Lists of ids, end to end.
struct IdLists {
  // With `singles`, a row may also be one id, or None.
  IdLists(py::handle values, const char* what, const char* row_name, const char* each, bool singles) {
    if (items.append_array(values, 2) || (singles && items.append_array(values, 1))) {
      for (size_t row = 1, n = py::len(values); row <= n; ++row) ends.push_back(row * (items.ids.size() / n));
      return;
    }
    const py::tuple rows = items.owners.emplace_back(to_tuple(values, what));
    for (const py::handle row : rows) {
      if (!singles || is_several(row)) {
        items.append(row, row_name, each);
      } else if (!row.is_none()) {
        items.ids.push_back(to_id(row, each));
      }
      ends.push_back(items.ids.size());
    }
  }

  size_t size() const { return ends.size() - 1; }
  std::span<const Id> operator[](size_t row) const {
    return std::span(items.ids).subspan(ends[row], ends[row + 1] - ends[row]);
  }

  Ids items;
  std::vector<size_t> ends{0};
};

constexpr std::array kBatchNames{"users",   "slates", "clicked", "now",     "weight", "skip_unknown",
                                 "context", "seen",   "logged",  "surface", "threads"};

// The rows of a batch of updates, from the values of those names.
struct Responses {
  Responses(const Engine& engine, py::handle user_ids, const py::handle* values)
      : slates(values[0], "slates", "a slate", "an item id", false),
        clicked(values[1], "clicked", "a row of clicks", "a clicked item", true),
        skips_unknown(to_flag(values[4])) {
    users.append(user_ids, "users", "a user id");
    const size_t n = users.ids.size();
    if (slates.size() != n || clicked.size() != n)
      throw BadInput("there are " + std::to_string(n) + " users, " + std::to_string(slates.size()) + " slates and " +
                     std::to_string(clicked.size()) + " clicks");
    rows.reserve(n);
    for (size_t row = 0; row < n; ++row)
      rows.push_back(
          {users.ids[row], slates[row], clicked[row].size() == 1 ? Clicked(clicked[row][0]) : Clicked(clicked[row])});
    contexts = set_columns(engine, rows, &values[2]);
    set_column(rows, values[6], "seen", &Response::seen, to_seen);
    set_column(rows, values[7], "logged", &Response::surface,
               [&](py::handle logged) { return to_surface(logged, values[8]); });
  }

  Ids users;
  IdLists slates, clicked;
  bool skips_unknown;
  std::vector<Response> rows;
  std::deque<std::vector<ContextKey>> contexts;
};

py::object update_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto values = parse("update_many", kBatchNames, 3, 3, args, n_args, keywords);
  const Responses responses(engine, values[0], &values[1]);
  const size_t threads = to_threads(values[10]);
  without_gil([&] { engine.update_many(responses.rows, threads); });
  return skipped(engine, responses.slates.items.ids, responses.skips_unknown);
}

py::object click_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "items", "now", "weight", "skip_unknown", "context"};
  const auto values = parse("click_many", kNames, 2, 2, args, n_args, keywords);
  const Ids users(values[0], "users", "a user id"), items(values[1], "items", "an item id");
  if (users.ids.size() != items.ids.size())
    throw BadInput("there are " + std::to_string(users.ids.size()) + " users and " + std::to_string(items.ids.size()) +
                   " items");
  std::vector<Response> rows;
  for (size_t row = 0; row < users.ids.size(); ++row)
    rows.push_back(outside_click(users.ids[row], items.ids[row], {}, 1));
  const auto contexts = set_columns(engine, rows, &values[2]);
  const bool skips_unknown = to_flag(values[4]);
  without_gil([&] { engine.update_many(rows, 1); });
  return skipped(engine, items.ids, skips_unknown);
}

py::object check_updates(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto values = parse("check_updates", kBatchNames, 3, 3, args, n_args, keywords);
  const Responses responses(engine, values[0], &values[1]);
  without_gil([&] { engine.check_updates(responses.rows); });
  return py::none();
}

py::object witness(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto [rows] = parse("_witness", std::array{"events"}, 1, 1, args, n_args, keywords);
  std::vector<SharedEvent> events;
  for (const py::handle row : to_tuple(rows, "events")) {
    const py::tuple fields = to_tuple(row, "an event");
    const Ids items(fields[0], "items", "an item id");
    const auto shares = [&](py::handle values) {
      std::vector<float> all;
      for (const py::handle value : values) all.push_back(static_cast<float>(to_number(value, "a count", 1e6)));
      if (all.size() != items.ids.size()) throw BadInput("an event needs a count for each item");
      return all;
    };
    SharedEvent& event = events.emplace_back(IdList(), shares(fields[1]), shares(fields[2]), shares(fields[3]),
                                             to_event_time(engine, fields[4]));
    for (const Id& id : items.ids) event.items.push_back(id);
  }
  without_gil([&] { engine.witness(events); });
  return py::none();
}

py::object take_shared_events(Engine& engine, PyObject* const*, Py_ssize_t, PyObject*) {
  py::list rows;
  for (const SharedEvent& event : briefly([&] { return engine.take_shared_events(); }))
    rows.append(py::make_tuple(from_ids(event.items), event.clicks, event.showings, event.expected, event.now));
  return rows;
}

PyMethodDef methods[] = {
    define<update>(
        "update",
        R"(update($self, user, slate, clicked=None, now=None, weight=1.0, *, skip_unknown=False, seen=None, logged=False, context=None, surface="feed")
--

Learn from a slate, in the order shown, and what was clicked: an id, a list of ids, or None or -1 for nothing.

now is when it happened, and weight the strength of each click. skip_unknown passes over unknown items, and returns them.
seen counts the places that came on screen. logged says that another system chose the slate. context is recommend's.
surface names the list, which has its own attention: feed, similar, search, trending or rank.
Creates an unknown user. May run beside any other method.)"),
    define<click>("click", R"(click($self, user, item, now=None, weight=1.0, *, context=None)
--

Learn from a click outside any slate, such as on a link. Creates an unknown user. May run beside any other method.)"),
    define<click_many>("click_many",
                       R"(click_many($self, users, items, *, now=None, weight=1.0, skip_unknown=False, context=None)
--

Do what click would for each row in turn. If a row is bad, nothing is learned. May run beside any other method.)"),
    define<witness>("_witness", R"(_witness($self, events)
--

Count the events of another shard's users toward the trends.)"),
    define<take_shared_events>("_take_shared_events", "The events since the last call, as `_witness` takes them."),
    define<update_many>(
        "update_many",
        R"(update_many($self, users, slates, clicked, *, now=None, weight=1.0, skip_unknown=False, seen=None, logged=False, context=None, surface="feed", threads=None)
--

Do what update would for each row in turn; -1 in a slate is padding. If a row is bad, nothing is learned.

now, weight, seen, logged and context are one value, or one for each row. Runs without the GIL. May run beside any other method.)"),
    define<check_updates>(
        "check_updates",
        R"(check_updates($self, users, slates, clicked, *, now=None, weight=1.0, skip_unknown=False, seen=None, logged=False, context=None, surface="feed")
--

Raise what update_many would, and learn nothing. May run beside any other method.)"),
};

}  // namespace

void add_updates(py::handle type) { add_methods(type, methods); }

}  // namespace pyrec::python
