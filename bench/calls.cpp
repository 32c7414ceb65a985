// tl-bench-calls THREADS PLUGINS: the cost of calls from C++, beside torch_calls.cpp.

#include "calls.hpp"

#include <string>
#include <tl/tl.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: tl-bench-calls THREADS PLUGINS");
  auto registry = tl::Registry::with_standard_ops({.threads = std::stoi(argv[1])});
  registry.load_plugins(argv[2]);
  const auto total = [](const tl::Tensor& x) { return tl::sum(x).item<float>(); };
  const tl::Tensor x = registry.arange(8.0) / 8;
  const tl::Tensor y = registry.full({8}, 0.75);

  const auto add = [&] { return x + y; };
  report("add", 1000, add, total(add()));

  const tl::PreparedOp prepared = registry.prepare("add");
  const tl::Tensor sum = registry.zeros({8});
  const auto add_into = [&] { prepared.forward({x, y}, {sum}); };
  add_into();
  report("prepared", 1000, add_into, total(sum));

  const auto chain = [&] {
    const auto [out, tape] = tl::with_tape([&] {
      tl::Tensor h = x;
      for (int i = 0; i < chain_length / 2; ++i) h = tl::tanh(h + y);
      return h;
    });
    return std::pair{out, tape.gradient(out, {y}, y)[0]};
  };
  report("chain", 5, chain, total(chain().second));

  const tl::Tensor many = registry.arange(0x1p20) * 0x1p-17 - 4;
  const auto snake = [&] {
    const auto [out, tape] =
        tl::with_tape([&] { return registry.call("snake", {many}, {{"alpha", 2.0}}); });
    return std::pair{out, tape.gradient(out, {many}, many)[0]};
  };
  report("snake", 1, snake, total(snake().second));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
