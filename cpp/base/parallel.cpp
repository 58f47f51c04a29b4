#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <numeric>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "base/basics.h"
#include "base/locks.h"

namespace pyrec {
namespace {

std::atomic<size_t> most_cores{SIZE_MAX};

size_t allowed_cores() {
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace

void limit_cores(size_t most) { most_cores = most; }

size_t default_threads() {
  if (const char* setting = std::getenv("PYREC_THREADS"); setting && *setting) {
    char* end;
    const long threads = std::strtol(setting, &end, 10);
    if (*end || threads < 1) throw BadInput("PYREC_THREADS is '" + std::string(setting) + "', not a positive integer");
    return static_cast<size_t>(threads);
  }
  return std::max<size_t>(1, std::min(allowed_cores(), most_cores.load()));
}

// Threads start afresh for each job, so none is left over to break a fork.
void parallel_for(size_t n, size_t threads, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next{0}, first_failed{n};
  std::mutex failing;
  std::exception_ptr failure;
  const auto work = [&] {
    for (size_t i; (i = next++) < first_failed;) {
      try {
        task(i);
      } catch (...) {
        const std::lock_guard guard(failing);
        if (i < first_failed) first_failed = i, failure = std::current_exception();
      }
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
