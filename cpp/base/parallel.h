// Splitting a job over threads.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace pyrec {

// The cores that this process may use, or the number that PYREC_THREADS gives.
size_t default_threads();
// Caps those cores, as a container's CPU quota does.
void limit_cores(size_t most);

// Runs task(0) to task(n - 1) on up to `threads` threads, the caller's among them, and rethrows the first exception.
void parallel_for(size_t n, size_t threads, const std::function<void(size_t)>& task);

}  // namespace pyrec
