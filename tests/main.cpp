#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "support.hpp"

int main(int argc, char** argv) try {
  constexpr int skipped = 77;  // CTest's SKIP_RETURN_CODE
  const char* level = std::getenv("TL_CPU");
  if (level != nullptr && tl::parse_instruction_set(level) > tl::best_instruction_set()) {
    std::printf("skipped: this processor has no %s\n", level);
    return skipped;
  }
  if (const char* device = std::getenv("TL_TEST_DEVICE")) {
    for (const auto& [name, available, reason, dtypes] : test::standard().devices()) {
      // Only a machine that has no card may skip. A plugin that does not load is a failure.
      if (name != device || available || reason.find("cannot use plugin") != std::string::npos)
        continue;
      std::printf("skipped: %s is unavailable: %s\n", device, reason.c_str());
      return skipped;
    }
  }
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
