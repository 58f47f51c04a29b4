// Locks for sections that last microseconds, where the standard ones cost too much or starve a side.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

namespace pyrec {

// Something that a thread holds and that others need, such as Python's GIL. The thread gives it up at the first delay.
// It must take it back only once it holds no lock, or it could deadlock with a thread that waits for that lock.
struct Held {
  void (*give_up)(Held&);
};
inline constinit thread_local Held* held_by_this_thread = nullptr;

inline void expect_delay() {
  if (Held* held = std::exchange(held_by_this_thread, nullptr)) held->give_up(*held);
}

template <class Ready>
void wait_until(Ready ready) {
  for (int tries = 0; !ready(); tries += tries < 1000) {
    if (tries == 1000) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (tries > 100) {
      expect_delay();
      std::this_thread::yield();
    }
  }
}

// Copying its owner gives the copy a lock of its own, unlocked.
class SpinLock {
 public:
  constexpr SpinLock() = default;
  SpinLock(const SpinLock&) {}
  SpinLock& operator=(const SpinLock&) { return *this; }

  void lock() {
    wait_until([this] { return !held_.exchange(true, std::memory_order_acquire); });
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

// Readers and writers take turns: a waiting writer stops new readers, and waiting readers go before the next writer.
class FairSharedLock {
 public:
  FairSharedLock() = default;
  FairSharedLock(const FairSharedLock&) {}
  FairSharedLock& operator=(const FairSharedLock&) { return *this; }

  void lock_shared() {
    if (enter()) return;
    ++waiting_readers_;
    wait_until([this] { return !(state_.load() & kWriter) && enter(); });
    --waiting_readers_;
  }
  void unlock_shared() { state_.fetch_sub(1, std::memory_order_release); }

  void lock() {
    writers_.lock();
    wait_until([this] { return waiting_readers_.load() == 0; });
    state_ |= kWriter;
    wait_until([this] { return state_.load() == kWriter; });
  }
  void unlock() {
    state_ &= ~kWriter;
    writers_.unlock();
  }

 private:
  bool enter() {
    if (!(state_.fetch_add(1, std::memory_order_acquire) & kWriter)) return true;
    unlock_shared();
    return false;
  }

  static constexpr uint32_t kWriter = 1u << 31;
  alignas(64) std::atomic<uint32_t> state_{0};
  std::atomic<uint32_t> waiting_readers_{0};
  SpinLock writers_;
};

}  // namespace pyrec
