#include "parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "basics.h"

namespace pyrec {

size_t default_threads() {
  if (const char* setting = std::getenv("PYREC_THREADS"); setting && *setting) {
    char* end;
    const long threads = std::strtol(setting, &end, 10);
    if (*end || threads < 1) throw BadInput("PYREC_THREADS is '" + std::string(setting) + "', not a positive integer");
    return static_cast<size_t>(threads);
  }
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

// Threads start afresh for each job, so none is left over to break a fork.
void parallel_for(size_t n, size_t threads, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t i; !failed && (i = next++) < n;) task(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(std::min(threads, n));
  try {
    while (helpers.size() + 1 < std::min(threads, n)) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started do the job.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pyrec
