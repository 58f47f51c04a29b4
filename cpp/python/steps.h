#pragma once

#include <pybind11/pybind11.h>

namespace pyrec::python {

// Gives the bound class the methods that serve slates and learn from them.
void add_steps(pybind11::handle type);

}  // namespace pyrec::python
