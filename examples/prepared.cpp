// Runs one op many times, between arrays that the program owns.

#include <array>
#include <cstdio>
#include <tl/tl.hpp>

int main() try {
  const auto registry = tl::Registry::with_standard_ops();
  const tl::PreparedOp op = registry.prepare("leaky_relu", {{"alpha", 0.5}});

  std::array<float, 8> samples{};
  std::array<float, 8> results{};
  const tl::Tensor x = registry.wrap(samples.data(), {8});
  const tl::Tensor y = registry.wrap(results.data(), {8});
  for (int block = 0; block < 3; ++block) {
    for (int i = 0; i < 8; ++i) samples[i] = static_cast<float>(i - 2 * block);
    op.forward({x}, {y});  // writes `results`, and allocates nothing
    fmt::print("{}\n", fmt::join(results, " "));
  }

  std::array<float, 8> slopes{};
  tl::Saved saved;
  op.forward({x}, {y}, {}, &saved);
  op.backward({registry.ones({8})}, {x}, saved, {registry.wrap(slopes.data(), {8})});
  fmt::print("gradient: {}\n", fmt::join(slopes, " "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
