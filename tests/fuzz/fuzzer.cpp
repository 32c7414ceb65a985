#include <cstdint>
#include <cstdlib>

#include "parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const parser = std::getenv("TL_FUZZ_PARSER");
  try_parser(parser != nullptr ? parser : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
