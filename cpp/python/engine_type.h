// The Python type that owns an Engine. It is a plain CPython type, so that a call finds its engine in one load, and so
// that an object whose constructor has not run can be told from one whose has.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "engine/engine.h"

namespace pyrec::python {

namespace py = pybind11;

// Throws unless the object is of the type and has been built.
Engine& engine_of(py::handle self);
// Builds the object. One that has an engine keeps it, since other threads may be using it.
void install(py::handle self, std::unique_ptr<Engine> engine);

class EngineType {
 public:
  explicit EngineType(py::module_& module);

  py::handle handle() const { return type_; }

  // A method whose first argument is the object, built or not.
  template <class Function>
  void def_builder(const char* name, Function function) const {
    type_.attr(name) = py::cpp_function(function, py::name(name), py::is_method(type_));
  }

  // A method whose first argument is the engine. It captures nothing.
  template <class Function>
  void def(const char* name, Function function) const {
    def_builder(name, on_object(+function));
  }

 private:
  template <class Result, class... Arguments>
  static auto on_object(Result (*function)(Engine&, Arguments...)) {
    return [function](py::handle self, Arguments... arguments) { return function(engine_of(self), arguments...); };
  }

  py::object type_;
};

void bind_refit(py::module_& module, const EngineType& type);

}  // namespace pyrec::python
