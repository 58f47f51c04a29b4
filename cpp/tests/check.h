// Just enough of a test framework: TEST(name) { CHECK(condition); }
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pyrec::test {

bool enlist(const char* file, const char* name, void (*body)());
[[noreturn]] void fail(const char* file, int line, const char* condition);

// Whether `action` is refused as bad input, with these words in the message.
template <class Action>
bool refuses(std::string_view words, Action action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

}  // namespace pyrec::test

#define TEST(name)                                                                            \
  void name();                                                                                \
  [[maybe_unused]] const bool name##_enlisted = ::pyrec::test::enlist(__FILE__, #name, name); \
  void name()

#define CHECK(...) ((__VA_ARGS__) ? void() : ::pyrec::test::fail(__FILE__, __LINE__, #__VA_ARGS__))
