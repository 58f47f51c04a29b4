#include "python/gil.h"

#include <unistd.h>

#include <cstdlib>
#include <exception>

namespace pyrec::python {
namespace {

std::thread::id exiting_thread;
std::terminate_handler earlier_handler = std::abort;

[[noreturn]] void park_or_terminate() {
  if (!Py_IsInitialized() && std::this_thread::get_id() != exiting_thread)
    for (;;) pause();
  earlier_handler();
  std::abort();
}

}  // namespace

// The handler is the whole process's, so it is set no sooner than it is needed.
void park_daemon_threads_at_exit() {
  pybind11::module_::import("atexit").attr("register")(pybind11::cpp_function([] {
    exiting_thread = std::this_thread::get_id();
    if (std::get_terminate() != park_or_terminate) earlier_handler = std::set_terminate(park_or_terminate);
  }));
}

}  // namespace pyrec::python
