// Methods that use CPython's vectorcall directly: pybind11's dispatch would take a tenth of a step.
#pragma once

#include <array>

#include "base/parallel.h"
#include "python/convert.h"
#include "python/engine_type.h"

namespace pyrec::python {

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

inline size_t to_threads(py::handle threads) {
  return threads.is_none() ? default_threads() : std::min<size_t>(to_count(threads, "threads", 1), 1024);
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

inline void add_methods(py::handle type, std::span<PyMethodDef> methods) {
  for (PyMethodDef& method : methods)
    type.attr(method.ml_name) =
        py::reinterpret_steal<py::object>(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

// The methods that return items, and those that learn.
void add_slates(py::handle type);
void add_updates(py::handle type);

}  // namespace pyrec::python
