#include "base/pages.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

#include "base/locks.h"

namespace pyrec {
namespace {

constexpr size_t kLine = 64, kSmallPage = 64 << 10, kHugePage = 2 << 20, kLargestPooled = 128 << 10;

#if defined(__SANITIZE_ADDRESS__)
constexpr bool kSanitized = true;  // the sanitizer must see every block's bounds
#else
constexpr bool kSanitized = false;
#endif

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

char* map_pages(size_t bytes) {
  void* mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead) munmap(mapped, lead);
  munmap(start + bytes, kHugePage - lead);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

class Arena {
 public:
  void* take(size_t bytes) {
    const std::lock_guard guard(lock);
    if (void*& block = free_[bytes / kLine]; block) return std::exchange(block, *static_cast<void**>(block));
    if (left_ < bytes) {
      next_ = map_pages(kChunk);
      left_ = kChunk;
    }
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  void give(void* block, size_t bytes) {
    const std::lock_guard guard(lock);
    *static_cast<void**>(block) = std::exchange(free_[bytes / kLine], block);
  }

  SpinLock lock;

 private:
  static constexpr size_t kChunk = 16 * kHugePage;
  std::array<void*, kLargestPooled / kLine + 1> free_{};
  char* next_ = nullptr;
  size_t left_ = 0;
};

constinit Arena arena;

// A child process must not inherit the lock from a thread that it does not have.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { arena.lock.lock(); }, [] { arena.lock.unlock(); }, [] { arena.lock.unlock(); });

}  // namespace

size_t block_size(size_t bytes) {
  if (bytes > kLargestPooled) return round_up(bytes, kSmallPage);
  return round_up(std::max(bytes, kLine), std::max(kLine, std::bit_floor(bytes) / 8));
}

void* allocate_block(size_t bytes) {
  if (kSanitized) return ::operator new(bytes, std::align_val_t{kLine});
  return bytes > kLargestPooled ? map_pages(block_size(bytes)) : arena.take(block_size(bytes));
}

void free_block(void* block, size_t bytes) noexcept {
  if (kSanitized) {
    ::operator delete(block, std::align_val_t{kLine});
  } else if (bytes > kLargestPooled) {
    munmap(block, block_size(bytes));
  } else {
    arena.give(block, block_size(bytes));
  }
}

}  // namespace pyrec
