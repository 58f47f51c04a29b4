// Python values to the engine's, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <string>
#include <vector>

#include "engine/engine.h"
#include "python/gil.h"

namespace pyrec::python {

namespace py = pybind11;

template <class T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::vector<T> to_vector(const Dense<T>& array) {
  return {array.data(), array.data() + array.size()};
}

[[noreturn]] inline void wrong_type(const char* what, const char* wanted, py::handle value) {
  const std::string shown = py::repr(value)[py::slice(0, 60, 1)].cast<std::string>();
  throw py::type_error(std::string(what) + " must be " + wanted + ", not " + shown + " (" +
                       Py_TYPE(value.ptr())->tp_name + ")");
}

inline int64_t to_integer(py::handle value, const char* what, const char* wanted = "an integer") {
  py::object index;
  if (!PyLong_CheckExact(value.ptr())) {
    // NumPy before 2.3 lets its booleans pass for integers.
    if (!PyBool_Check(value.ptr()) && !std::string_view(Py_TYPE(value.ptr())->tp_name).starts_with("numpy.bool"))
      index = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
    if (!index) {
      PyErr_Clear();
      wrong_type(what, wanted, value);
    }
    value = index;
  }
  int overflow;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow)
    throw BadInput(std::string(what) + " " + py::repr(value).cast<std::string>() +
                   " does not fit a signed 64-bit integer");
  return number;
}

inline size_t to_count(py::handle value, const char* what, int64_t least) {
  const int64_t number = to_integer(value, what);
  if (number < least)
    throw BadInput(std::string(what) + " must be at least " + std::to_string(least) + ", not " +
                   std::to_string(number));
  return static_cast<size_t>(number);
}

// From 0 to `most`.
inline double to_number(py::handle given, const char* what, double most) {
  const double value = PyFloat_AsDouble(given.ptr());
  if (value == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    wrong_type(what, "a number", given);
  }
  if (!(value >= 0 && value <= most))
    throw BadInput(py::str("{} must be from 0 to {:g}, not {!r}").format(what, most, given).cast<std::string>());
  return value;
}

inline bool to_flag(py::handle value) {
  return !value.is_none() && py::bool_(py::reinterpret_borrow<py::object>(value));
}

inline std::string_view to_text(py::handle value, const char* what) {
  if (!PyUnicode_Check(value.ptr())) wrong_type(what, "a string", value);
  Py_ssize_t size;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (!text) throw py::error_already_set();
  if (static_cast<size_t>(size) > kMaxIdBytes)
    throw BadInput(std::string(what) + " of " + std::to_string(size) + " bytes is past the limit of " +
                   std::to_string(kMaxIdBytes));
  return {text, static_cast<size_t>(size)};
}

// A text id lives as long as `value`.
inline Id to_id(py::handle value, const char* what) {
  return PyUnicode_Check(value.ptr()) ? Id(to_text(value, what))
                                      : Id(to_integer(value, what, "an integer or a string"));
}

// A snapshot of an iterable, which keeps its strings alive whatever other threads do to it.
inline py::tuple to_tuple(py::handle values, const char* what) {
  if (PyUnicode_Check(values.ptr()) || PyBytes_Check(values.ptr()) ||
      !(PyList_Check(values.ptr()) || py::isinstance<py::iterable>(values)))
    wrong_type(what, "a list or an array", values);
  return py::reinterpret_steal<py::tuple>(run_python(PySequence_Tuple, values.ptr()).release());
}

// Ids from iterables and arrays, end to end.
struct Ids {
  Ids() = default;
  Ids(py::handle values, const char* what, const char* each) { append(values, what, each); }

  // Takes an integer array of this many dimensions in one go, or returns false.
  bool append_array(py::handle values, int dimensions) {
    if (PyList_Check(values.ptr()) || !py::isinstance<py::array>(values)) return false;
    const auto array = py::reinterpret_borrow<py::array>(values);
    const char kind = array.dtype().kind();
    if (array.ndim() != dimensions || !(kind == 'i' || (kind == 'u' && array.itemsize() < 8))) return false;
    const py::array_t<int64_t, py::array::c_style | py::array::forcecast> numbers(array);
    ids.insert(ids.end(), numbers.data(), numbers.data() + numbers.size());
    return true;
  }

  void append(py::handle values, const char* what, const char* each) {
    if (append_array(values, 1)) return;
    const py::tuple& tuple = owners.emplace_back(to_tuple(values, what));
    if (ids.empty()) ids.reserve(tuple.size());
    for (const py::handle value : tuple) ids.push_back(to_id(value, each));
  }

  std::vector<Id> ids;
  std::vector<py::tuple> owners;
};

// A number, or a timedelta or datetime by way of this method.
inline double to_seconds(py::handle given, const char* what, const char* method) {
  double seconds;
  if (PyFloat_Check(given.ptr())) {
    seconds = PyFloat_AS_DOUBLE(given.ptr());
  } else {
    auto value = py::reinterpret_borrow<py::object>(given);
    if (!PyLong_Check(given.ptr()) && py::hasattr(value, method)) value = value.attr(method)();
    const bool has_unit = !PyLong_Check(value.ptr()) && py::hasattr(value, "dtype") &&
                          py::str("mM").contains(value.attr("dtype").attr("kind"));
    seconds = has_unit ? NAN : PyFloat_AsDouble(value.ptr());
    if (has_unit || PyErr_Occurred()) {
      PyErr_Clear();
      wrong_type(what, "seconds, or an object of the datetime module", given);
    }
  }
  if (std::isnan(seconds)) throw BadInput(std::string(what) + " is NaN");
  return seconds;
}

// Takes what the items' times take. The recommender's metadata may name a zone for text.
inline std::optional<double> to_time(const Engine& engine, py::handle given, const char* what = "now") {
  constexpr double kPastNanoseconds = 1e19;
  if (given.is_none()) return {};
  if (!PyFloat_Check(given.ptr()) && !PyLong_Check(given.ptr()) &&
      (PyUnicode_Check(given.ptr()) || py::hasattr(given, "toordinal") ||
       std::string_view(Py_TYPE(given.ptr())->tp_name) == "numpy.datetime64")) {
    const py::object metadata = py::handle(static_cast<PyObject*>(engine.owner)).attr("metadata");
    return py::module_::import("pyrec.core.arguments").attr("as_time")(given, what, metadata).cast<double>();
  }
  const double time = to_seconds(given, what, "timestamp");
  if (time >= Labels::kNoDate && time < kPastNanoseconds)
    throw BadInput(py::str("{} {} looks like milliseconds or finer; give seconds since the epoch")
                       .format(what, given)
                       .cast<std::string>());
  return time;
}

inline std::optional<double> within_clock(std::optional<double> time) {
  return time ? std::clamp(*time, -Clock::kLatest, Clock::kLatest) : time;
}

// A time to read at, which may be infinite.
inline std::optional<double> to_moment(const Engine& engine, py::handle now) {
  return within_clock(to_time(engine, now));
}

inline std::optional<double> to_event_time(const Engine& engine, py::handle now) {
  const std::optional<double> time = to_time(engine, now);
  if (time && std::isinf(*time)) throw BadInput("now is infinite");
  return within_clock(time);
}

inline Tags to_tags(py::handle values) {
  if (values.is_none()) return {};
  if (PyUnicode_Check(values.ptr())) return {std::string(to_text(values, "a tag"))};
  Tags tags;
  for (const py::handle tag : to_tuple(values, "tags")) tags.emplace_back(to_text(tag, "a tag"));
  return tags;
}

inline std::vector<ContextKey> to_context(py::handle context) {
  std::vector<ContextKey> keys;
  if (context.is_none()) return keys;
  if (!PyDict_Check(context.ptr()) && !py::hasattr(context, "keys"))
    wrong_type("context", "a dict of strings", context);
  const py::dict entries(py::reinterpret_borrow<py::object>(context));
  if (entries.size() > kMaxContext)
    throw BadInput("a context may have at most " + std::to_string(kMaxContext) + " names");
  for (const auto [name, value] : entries) {
    if (value.is_none()) continue;
    const uint64_t name_hash = Id(to_text(name, "a name in the context")).hash();
    keys.push_back(
        {name_hash, mix(name_hash ^ Id(to_text(value, "a value in the context")).hash()) | uint64_t{1} << 63});
  }
  std::ranges::sort(keys, {}, &ContextKey::name);  // so that the order of a dict makes no difference
  return keys;
}

inline PyObject* from_id(const Id& id) {
  PyObject* value = id.is_text ? PyUnicode_FromStringAndSize(id.text.data(), static_cast<Py_ssize_t>(id.text.size()))
                               : PyLong_FromLongLong(id.number);
  if (!value) throw py::error_already_set();
  return value;
}

inline py::list from_ids(const IdList& ids) {
  py::list list(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) PyList_SET_ITEM(list.ptr(), i, from_id(ids[i]));
  return list;
}

// Hands the values to NumPy without a copy.
template <class T>
py::array_t<T> to_array(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  const std::vector<T>* kept = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

}  // namespace pyrec::python
