#include "python/engine_type.h"

#include "python/gil.h"

namespace pyrec::python {
namespace {

struct EngineObject {
  PyObject header;
  Engine* engine;  // CPython zeroes a new object
};

PyTypeObject* engine_type = nullptr;

Engine*& pointer_in(py::handle self) {
  if (!PyObject_TypeCheck(self.ptr(), engine_type)) throw py::type_error("the object is not a recommender");
  return reinterpret_cast<EngineObject*>(self.ptr())->engine;
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  if (Engine* engine = reinterpret_cast<EngineObject*>(self)->engine) without_gil([engine] { delete engine; });
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

Engine& engine_of(py::handle self) {
  if (Engine* engine = pointer_in(self)) return *engine;
  throw py::type_error("the recommender is not built: its __init__ or load has failed, or has not run");
}

void install(py::handle self, std::unique_ptr<Engine> engine) {
  engine->owner = self.ptr();
  if (Engine*& place = pointer_in(self); !place) place = engine.release();
}

EngineType::EngineType(py::module_& module) {
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(PyType_GenericNew)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {0, nullptr}};
  PyType_Spec spec{"_pyrec.Engine", sizeof(EngineObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  type_ = py::reinterpret_steal<py::object>(PyType_FromSpec(&spec));
  if (!type_) throw py::error_already_set();
  engine_type = reinterpret_cast<PyTypeObject*>(type_.inc_ref().ptr());
  module.attr("Engine") = type_;
}

}  // namespace pyrec::python
