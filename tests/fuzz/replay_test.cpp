// The fuzzer's seeds, and whatever it has found. An input's name starts with good- or bad-.

#include <fstream>
#include <sstream>

#include "parsers.hpp"
#include "support.hpp"

TEST_CASE("each kept input is taken or refused, as its name says") {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TL_FUZZ_INPUTS)) {
    if (!entry.is_regular_file()) continue;
    const std::string bytes =
        (std::ostringstream() << std::ifstream(entry.path(), std::ios::binary).rdbuf()).str();
    CAPTURE(entry.path());
    CHECK(try_parser(entry.path().parent_path().filename().string(), bytes) ==
          entry.path().filename().string().starts_with("good-"));
    ++count;
  }
  CHECK(count > 0);
}
