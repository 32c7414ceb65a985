#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "tl/description.hpp"

int main(int argc, char** argv) try {
  const char* level = std::getenv("TL_CPU");
  if (level != nullptr && tl::parse_instruction_set(level) > tl::best_instruction_set()) {
    std::printf("skipped: this processor has no %s\n", level);
    return 77;  // CTest's SKIP_RETURN_CODE
  }
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
