// Memory on huge pages. A step reads hundreds of scattered lines; on small pages most of them also miss the TLB.
#pragma once

#include <cstddef>
#include <vector>

namespace pyrec {

// Blocks start on a cache line. Small ones come from a process-wide arena, which keeps them for reuse when freed.
void* allocate_block(size_t bytes);
void free_block(void* block, size_t bytes) noexcept;

// The bytes that a block of this size really takes.
size_t block_size(size_t bytes);

template <class T>
struct PageAllocator {
  using value_type = T;
  PageAllocator() = default;
  template <class U>
  PageAllocator(const PageAllocator<U>&) {}
  T* allocate(size_t n) { return static_cast<T*>(allocate_block(n * sizeof(T))); }
  void deallocate(T* block, size_t n) noexcept { free_block(block, n * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

template <class T>
using Array = std::vector<T, PageAllocator<T>>;

template <class... T>
size_t bytes_of(const Array<T>&... arrays) {
  return ((arrays.capacity() ? block_size(arrays.capacity() * sizeof(T)) : 0) + ...);
}

}  // namespace pyrec
