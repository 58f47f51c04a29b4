// pyrec_tests [FILE or TEST]: runs every test, those of one file, or one.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "check.h"
#include "simd/kernels.h"

namespace pyrec::test {
namespace {

struct Test {
  std::string_view file;
  const char* name;
  void (*body)();
};

std::vector<Test>& all_tests() {
  static std::vector<Test> tests;
  return tests;
}

}  // namespace

bool enlist(const char* file, const char* name, void (*body)()) {
  all_tests().push_back({file, name, body});
  return true;
}

void fail(const char* file, int line, const char* condition) {
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + condition);
}

}  // namespace pyrec::test

int main(int argc, char** argv) {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  int ran = 0, failed = 0;
  for (const auto& test : pyrec::test::all_tests()) {
    if (!test.file.ends_with(wanted) && test.name != wanted) continue;
    ++ran;
    try {
      test.body();
      std::printf("ok      %s\n", test.name);
    } catch (const std::exception& error) {
      ++failed;
      std::printf("FAILED  %s: %s\n", test.name, error.what());
    }
    std::fflush(stdout);
  }
  std::printf("%d tests ran and %d failed, with %s kernels\n", ran, failed, pyrec::kernels().name);
  return ran && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
