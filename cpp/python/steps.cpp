// recommend and update, singly and in batches. The single calls use CPython's vectorcall directly: pybind11's
// dispatch would take a tenth of a step.
#include "python/steps.h"

#include <array>
#include <chrono>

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

// A number, or a timedelta or datetime by way of this method.
double to_seconds(py::handle given, const char* what, const char* method) {
  auto value = py::reinterpret_borrow<py::object>(given);
  if (py::getattr(value, "tzinfo", py::bool_(true)).is_none())  // with no zone it is UTC, as in NumPy and pandas
    value = value.attr("replace")(py::arg("tzinfo") = py::module_::import("datetime").attr("UTC"));
  const py::object number = py::hasattr(value, method) ? value.attr(method)() : value;
  const bool has_unit = py::hasattr(number, "dtype") && py::str("mM").contains(number.attr("dtype").attr("kind"));
  const double seconds = has_unit ? NAN : PyFloat_AsDouble(number.ptr());
  if (has_unit || PyErr_Occurred()) {
    PyErr_Clear();
    wrong_type(what, "seconds, or an object of the datetime module", value);
  }
  if (std::isnan(seconds)) throw BadInput(std::string(what) + " is NaN");
  return seconds;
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
    if (max_age.is_none()) return;
    const double age = to_seconds(max_age, "max_age", "total_seconds");
    if (age < 0) throw BadInput("max_age must not be negative, not " + py::repr(max_age).cast<std::string>());
    const std::chrono::duration<double> clock = std::chrono::system_clock::now().time_since_epoch();
    request.filter.since = (now.is_none() ? clock.count() : to_seconds(now, "now", "timestamp")) - age;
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

py::object update(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"user", "slate", "clicked"};
  const auto [user, slate, clicked] = parse("update", kNames, 2, 3, args, n_args, keywords);
  const py::tuple items = to_tuple(slate, "the slate");
  Scratch<Id, 8> ids(items.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = to_id(PyTuple_GET_ITEM(items.ptr(), i), "an item id");
  engine.update({to_id(user, "a user id"), ids, clicked.is_none() ? kNoItem : to_id(clicked, "the clicked item")});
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

// The rows of a batch of updates, from its users, slates and clicks.
struct Responses {
  explicit Responses(const py::handle* values) : users(values[0], "users", "a user id") {
    clicked.append(values[2], "clicked", "a clicked item", true);
    std::vector<size_t> ends{0};
    if (items.append_array(values[1], 2)) {
      for (size_t row = 1, n = py::len(values[1]); row <= n; ++row) ends.push_back(row * (items.ids.size() / n));
    } else {
      for (const py::handle slate : to_tuple(values[1], "slates")) {
        items.append(slate, "a slate", "an item id");
        ends.push_back(items.ids.size());
      }
    }
    const size_t n = users.ids.size();
    if (ends.size() - 1 != n || clicked.ids.size() != n)
      throw BadInput("there are " + std::to_string(n) + " users, " + std::to_string(ends.size() - 1) + " slates and " +
                     std::to_string(clicked.ids.size()) + " clicks");
    rows.reserve(n);
    for (size_t row = 0; row < n; ++row)
      rows.push_back(
          {users.ids[row], std::span(items.ids).subspan(ends[row], ends[row + 1] - ends[row]), clicked.ids[row]});
  }

  Ids users, items, clicked;
  std::vector<Response> rows;
};

py::object update_many(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "slates", "clicked", "threads"};
  const auto values = parse("update_many", kNames, 3, 3, args, n_args, keywords);
  const Responses responses(values.data());
  const size_t threads = to_threads(values[3]);
  {
    const py::gil_scoped_release released;
    engine.update_many(responses.rows, threads);
  }
  return py::none();
}

py::object check_updates(Engine& engine, PyObject* const* args, Py_ssize_t n_args, PyObject* keywords) {
  static constexpr std::array kNames{"users", "slates", "clicked"};
  const Responses responses(parse("check_updates", kNames, 3, 3, args, n_args, keywords).data());
  {
    const py::gil_scoped_release released;
    engine.check_updates(responses.rows);
  }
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

Return a list of up to k item ids for the user, best first. An unknown user gets a varied slate and no state.

exclude bars items from this slate; exact ranks the whole catalogue by score, without exploration. tags keeps the
items with any of those tags, max_age those no older than that many seconds at `now` (by default, the clock), and
max_per_tag caps the items that share a tag. May run beside any other method.)"),
    define<update>("update", R"(update($self, user, slate, clicked=None)
--

Learn from a slate, in the order shown, and the item that was clicked (None or -1 for none). Creates an unknown user.

For a click whose slate is unknown, pass the item alone: update(user, [item], item). May run beside any other method.)"),
    define<recommend_many>(
        "recommend_many",
        R"(recommend_many($self, users, k=None, exclude=None, exact=False, *, tags=None, max_age=None, now=None, max_per_tag=None, threads=None)
--

Return an array with the slate that recommend would give each user, short rows padded with -1.

It holds int64, or objects if any id is a string. Uses all cores without the GIL. May run beside any other method.)"),
    define<update_many>("update_many", R"(update_many($self, users, slates, clicked, *, threads=None)
--

Do what update would for each row in turn; -1 in a slate is padding. If a row is bad, nothing is learned.

Uses all cores without the GIL. May run beside any other method.)"),
    define<check_updates>("check_updates", R"(check_updates($self, users, slates, clicked)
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
