// recommend and update, singly and in batches. The single calls use CPython's vectorcall directly: pybind11's
// dispatch would take a tenth of a step.
#include "python/steps.h"

#include <array>
#include <chrono>
#include <ranges>

#include "base/parallel.h"
#include "base/scratch.h"
#include "python/convert.h"
#include "python/engine_type.h"

namespace pyrec::python {
namespace {

// Matches a vectorcall's arguments to names. Those not given are None.
template <size_t N>
std::array<py::handle, N> parse(const char* method, const std::array<const char*, N>& names, size_t required,
                                size_t positional, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  const auto fail = [method](const std::string& fault) { throw py::type_error(std::string(method) + "() " + fault); };
  std::array<py::handle, N> values;
  if (static_cast<size_t>(n_args) > positional)
    fail("takes at most " + std::to_string(positional) + " positional arguments");
  std::copy_n(args, n_args, values.begin());
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
    size_t at = 0;
    while (at < N && PyUnicode_CompareWithASCIIString(keyword, names[at])) ++at;
    if (at == N || values[at]) fail("got an unexpected or repeated argument " + py::repr(keyword).cast<std::string>());
    values[at] = args[n_args + i];
  }
  for (size_t at = 0; at < N; ++at) {
    if (!values[at] && at < required) fail("is missing the argument '" + std::string(names[at]) + "'");
    if (!values[at]) values[at] = Py_None;
  }
  return values;
}

std::optional<double> to_event_time(py::handle now) {
  const std::optional<double> time = to_time(now);
  if (time && std::isinf(*time)) throw BadInput("now is infinite");
  return time ? std::clamp(*time, -Clock::kLatest, Clock::kLatest) : time;
}

float to_weight(py::handle weight) {
  if (weight.is_none()) return 1;
  const double value = PyFloat_AsDouble(weight.ptr());
  if (value == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    wrong_type("weight", "a number", weight);
  }
  if (!(value >= 0 && value <= kMaxClickWeight))
    throw BadInput("weight must be from 0 to 100, not " + py::repr(weight).cast<std::string>());
  return static_cast<float>(value);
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

// The options that recommend and recommend_many share, in the order of their names.
struct Options {
  explicit Options(const py::handle* values) {
    const py::handle k = values[0], exclude = values[1], exact = values[2], tags = values[3], max_age = values[4],
                     now = values[5], max_per_tag = values[6];
    if (!k.is_none()) request.k = to_count(k, "k", 0);
    if (!exclude.is_none()) {
      excluded.append(exclude, "exclude", "an item id");
      request.excluded.swap(excluded.ids);
    }
    if (!exact.is_none()) request.exact = py::bool_(py::reinterpret_borrow<py::object>(exact));
    if (!tags.is_none()) request.filter.any_of = to_tags(tags);
    if (!max_per_tag.is_none()) request.filter.max_per_tag = to_count(max_per_tag, "max_per_tag", 1);
    request.now = to_moment(now);
    if (max_age.is_none()) return;
    const double age = to_seconds(max_age, "max_age", "total_seconds");
    if (age < 0) throw BadInput("max_age must not be negative, not " + py::repr(max_age).cast<std::string>());
    const std::chrono::duration<double> clock = std::chrono::system_clock::now().time_since_epoch();
    request.filter.since = request.now.value_or(clock.count()) - age;
  }

  Request request;
  Ids excluded;
};

size_t to_threads(py::handle threads) {
  return threads.is_none() ? default_threads() : std::min<size_t>(to_count(threads, "threads", 1), 1024);
}

py::object recommend(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user", "k", "exclude", "exact", "tags", "max_age", "now", "max_per_tag"};
  const auto values = parse("recommend", kNames, 1, 4, args, n_args, keywords);
  const Id user = to_id(values[0], "a user id");
  const Options options(&values[1]);
  // Giving up the GIL costs more than an ordinary slate does.
  std::optional<py::gil_scoped_release> released;
  if (options.request.exact || options.request.filter.active() || options.request.k > 32u) released.emplace();
  const IdList slate = engine.recommend(user, options.request);
  released.reset();
  return from_ids(slate);
}

py::object trending(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"k", "now", "exclude", "tags", "max_age", "max_per_tag"};
  const auto [k, now, exclude, tags, max_age, max_per_tag] = parse("trending", kNames, 0, 2, args, n_args, keywords);
  const py::handle values[] = {k, exclude, Py_None, tags, max_age, now, max_per_tag};
  Options options(values);
  if (!options.request.k) options.request.k = 10;
  return from_ids(without_gil([&] { return engine.trending(options.request); }));
}

py::object update(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user", "slate", "clicked", "now", "weight"};
  const auto [user, slate, clicked, now, weight] = parse("update", kNames, 2, 5, args, n_args, keywords);
  const py::tuple items = to_tuple(slate, "the slate");
  Scratch<Id, 8> ids(items.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = to_id(PyTuple_GET_ITEM(items.ptr(), i), "an item id");
  Response response{to_id(user, "a user id"), ids, {}, to_event_time(now), to_weight(weight)};
  Ids several;
  if (is_several(clicked)) {
    several.append(clicked, "clicked", "a clicked item");
    response.clicked = Clicked(several.ids);
  } else if (!clicked.is_none()) {
    response.clicked = to_id(clicked, "the clicked item");
  }
  engine.update(response);
  return py::none();
}

Response outside_click(const Id& user, const Id& item, std::optional<double> now, float weight) {
  if (item == kNoItem) throw BadInput("-1 cannot be clicked: it stands for no click");
  return {user, {&item, 1}, item, now, weight, true};
}

py::object click(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user", "item", "now", "weight"};
  const auto [user, item, now, weight] = parse("click", kNames, 2, 4, args, n_args, keywords);
  const Id id = to_id(item, "an item id");
  engine.update(outside_click(to_id(user, "a user id"), id, to_event_time(now), to_weight(weight)));
  return py::none();
}

py::object recommend_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users",   "k",   "exclude",     "exact",  "tags",
                                     "max_age", "now", "max_per_tag", "threads"};
  const auto values = parse("recommend_many", kNames, 1, 4, args, n_args, keywords);
  const Ids users(values[0], "users", "a user id");
  const Options options(&values[1]);
  const size_t threads = to_threads(values[8]);
  std::vector<IdList> slates;
  {
    const py::gil_scoped_release released;
    slates = engine.recommend_many(users.ids, options.request, threads);
  }
  const size_t k = options.request.k.value_or(engine.slate_size());
  const auto cell = [&](size_t row, size_t i) { return i < slates[row].size() ? slates[row][i] : kNoItem; };
  const bool text = std::ranges::any_of(slates, &IdList::has_text);
  py::array table(text ? py::dtype("O") : py::dtype::of<int64_t>(), {slates.size(), k});
  void* cells = table.mutable_data();
  for (size_t row = 0; row < slates.size(); ++row) {
    for (size_t i = 0; i < k; ++i) {
      if (text) {
        Py_XSETREF(static_cast<PyObject**>(cells)[row * k + i], from_id(cell(row, i)));
      } else {
        static_cast<int64_t*>(cells)[row * k + i] = cell(row, i).number;
      }
    }
  }
  return table;
}

// Gives each row its time and weight, from one value for all or one for each.
void set_times_and_weights(std::span<Response> rows, py::handle now, py::handle weight) {
  const auto set = [&](py::handle given, const char* what, auto field, auto convert) {
    if (!is_several(given)) return std::ranges::fill(rows | std::views::transform(field), convert(given)), void();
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
  };
  set(now, "now", &Response::now, to_event_time);
  set(weight, "weight", &Response::weight, to_weight);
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

// The rows of a batch of updates, from its users (null if they do not matter), slates, clicks, times and weights.
struct Responses {
  Responses(py::handle user_ids, const py::handle* values)
      : slates(values[0], "slates", "a slate", "an item id", false),
        clicked(values[1], "clicked", "a row of clicks", "a clicked item", true) {
    user_ids ? users.append(user_ids, "users", "a user id") : users.ids.resize(slates.size());
    const size_t n = users.ids.size();
    if (slates.size() != n || clicked.size() != n)
      throw BadInput("there are " + std::to_string(n) + " users, " + std::to_string(slates.size()) + " slates and " +
                     std::to_string(clicked.size()) + " clicks");
    rows.reserve(n);
    for (size_t row = 0; row < n; ++row)
      rows.push_back(
          {users.ids[row], slates[row], clicked[row].size() == 1 ? Clicked(clicked[row][0]) : Clicked(clicked[row])});
    set_times_and_weights(rows, values[2], values[3]);
  }

  Ids users;
  IdLists slates, clicked;
  std::vector<Response> rows;
};

py::object update_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "slates", "clicked", "now", "weight", "threads"};
  const auto values = parse("update_many", kNames, 3, 3, args, n_args, keywords);
  const Responses responses(values[0], &values[1]);
  const size_t threads = to_threads(values[5]);
  without_gil([&] { engine.update_many(responses.rows, threads); });
  return py::none();
}

py::object click_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "items", "now", "weight"};
  const auto values = parse("click_many", kNames, 2, 2, args, n_args, keywords);
  const Ids users(values[0], "users", "a user id"), items(values[1], "items", "an item id");
  if (users.ids.size() != items.ids.size())
    throw BadInput("there are " + std::to_string(users.ids.size()) + " users and " + std::to_string(items.ids.size()) +
                   " items");
  std::vector<Response> rows;
  for (size_t row = 0; row < users.ids.size(); ++row)
    rows.push_back(outside_click(users.ids[row], items.ids[row], {}, 1));
  set_times_and_weights(rows, values[2], values[3]);
  without_gil([&] { engine.update_many(rows, 1); });
  return py::none();
}

py::object check_updates(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "slates", "clicked", "now", "weight"};
  const auto values = parse("check_updates", kNames, 3, 3, args, n_args, keywords);
  const Responses responses(values[0], &values[1]);
  without_gil([&] { engine.check_updates(responses.rows); });
  return py::none();
}

py::object witness(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"slates", "clicked", "now", "weight"};
  Responses responses({}, parse("_witness", kNames, 2, 2, args, n_args, keywords).data());
  without_gil([&] { engine.witness(responses.rows); });
  return py::none();
}

template <auto method>
PyObject* guarded(PyObject* self, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  try {
    return method(engine_of(self), args, n_args, keywords).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const BadInput& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <auto method>
PyMethodDef define(const char* name, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(guarded<method>)),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

PyMethodDef methods[] = {
    define<recommend>(
        "recommend",
        R"(recommend($self, user, k=None, exclude=None, exact=False, *, tags=None, max_age=None, now=None, max_per_tag=None)
--

Return a list of up to k item ids for the user, best first. An unknown user gets what is working, and no state.

exclude bars items from this slate; exact ranks the whole catalogue by score, without exploration. tags keeps the
items with any of those tags, max_age those no older than that many seconds, and max_per_tag caps the items that share a
tag. now is the time of the slate: by default the model's clock, and for max_age the real time.
 May run beside any other method.)"),
    define<update>("update", R"(update($self, user, slate, clicked=None, now=None, weight=1.0)
--

Learn from a slate, in the order shown, and what was clicked: an id, a list of ids, or None or -1 for nothing.

now is when it happened, and weight the strength of each click. Creates an unknown user. May run beside any other method.)"),
    define<click>("click", R"(click($self, user, item, now=None, weight=1.0)
--

Learn from a click outside any slate, such as on a link. Creates an unknown user. May run beside any other method.)"),
    define<trending>("trending",
                     R"(trending($self, k=10, now=None, *, exclude=None, tags=None, max_age=None, max_per_tag=None)
--

Return up to k ids of the items most read lately, the most read first. May run beside any other method.)"),
    define<click_many>("click_many", R"(click_many($self, users, items, *, now=None, weight=1.0)
--

Do what click would for each row in turn. If a row is bad, nothing is learned. May run beside any other method.)"),
    define<witness>("_witness", R"(_witness($self, slates, clicked, *, now=None, weight=1.0)
--

Count the events of another shard's users toward the trends.)"),
    define<recommend_many>(
        "recommend_many",
        R"(recommend_many($self, users, k=None, exclude=None, exact=False, *, tags=None, max_age=None, now=None, max_per_tag=None, threads=None)
--

Return an array with the slate that recommend would give each user, short rows padded with -1.

It holds int64, or objects if any id is a string. Uses all cores without the GIL. May run beside any other method.)"),
    define<update_many>("update_many",
                        R"(update_many($self, users, slates, clicked, *, now=None, weight=1.0, threads=None)
--

Do what update would for each row in turn; -1 in a slate is padding. If a row is bad, nothing is learned.

now and weight are one value, or one for each row. Uses all cores without the GIL. May run beside any other method.)"),
    define<check_updates>("check_updates", R"(check_updates($self, users, slates, clicked, *, now=None, weight=1.0)
--

Raise what update_many would, and learn nothing. May run beside any other method.)"),
};

}  // namespace

void add_steps(py::handle type) {
  for (PyMethodDef& method : methods)
    type.attr(method.ml_name) =
        py::reinterpret_steal<py::object>(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

}  // namespace pyrec::python
