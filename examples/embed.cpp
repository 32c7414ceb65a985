#include <cstdio>
#include <tl/tl.hpp>

int main(int argc, char** argv) try {
  auto registry = tl::Registry::with_standard_ops();
  registry.load_plugins(argc > 1 ? argv[1] : "build/plugins");

  const auto x = registry.tensor<float>({-1, 0, 2});
  const auto [loss, tape] = tl::with_tape(
      [&] { return tl::sum(registry.call("snake", {x}, {{"alpha", 2.0}}) * tl::gelu(x)); });
  fmt::print("loss = {}\ngradient = {}\n", loss, tape.gradient(loss, {x})[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
