// A short-lived array that needs no allocation at the sizes that are usual on the hot path.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace pyrec {

template <class T, size_t kInline = 32>
class Scratch : public std::span<T> {
 public:
  explicit Scratch(size_t n) : heap_(n > kInline ? new T[n] : nullptr) {
    std::span<T>::operator=({heap_ ? heap_.get() : inline_, n});
  }
  Scratch(const Scratch&) = delete;

 private:
  std::unique_ptr<T[]> heap_;
  T inline_[kInline];
};

}  // namespace pyrec
