#pragma once

#include <pybind11/pybind11.h>

#include "engine.h"

namespace pyrec::python {

// The engine inside an instance of the bound class.
Engine& engine_of(pybind11::handle self);

// Gives the bound class recommend, update, recommend_many and update_many.
void add_steps(pybind11::handle type);

}  // namespace pyrec::python
