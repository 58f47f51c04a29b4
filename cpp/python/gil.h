// How calls into the engine treat the GIL. Each one that takes a lock goes through one of these two functions.
#pragma once

#include <pybind11/pybind11.h>

#include "base/locks.h"

namespace pyrec::python {

template <class Action>
auto without_gil(Action action) {
  const pybind11::gil_scoped_release released;
  return action();
}

// For calls that cost less than giving up the GIL does. One that has to wait gives it up until it ends.
template <class Action>
auto briefly(Action action) {
  struct Gil : Held {
    Gil() : Held{[](Held& gil) { static_cast<Gil&>(gil).saved = PyEval_SaveThread(); }} { held_by_this_thread = this; }
    ~Gil() {
      held_by_this_thread = nullptr;
      if (saved) PyEval_RestoreThread(saved);
    }
    PyThreadState* saved = nullptr;
  } gil;
  return action();
}

// Once the interpreter is exiting, CPython before 3.14 ends a daemon thread that asks for the GIL by unwinding its
// stack. That calls std::terminate at the first noexcept frame, here or in any other extension, such as hnswlib.
// After this call, such a thread sleeps there until the process ends, as it does in later versions.
void park_daemon_threads_at_exit();

// Calls a function of CPython's that may run Python code for long, and returns a new reference. It is noexcept within,
// so that an exiting thread stops before it drops the caller's references without the GIL.
template <class Function, class... Arguments>
pybind11::object run_python(Function function, Arguments... arguments) {
  PyObject* result = [&]() noexcept { return function(arguments...); }();
  if (!result) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace pyrec::python
