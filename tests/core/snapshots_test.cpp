// Wrapped memory that a tape or a fused op reads later.

#include <numeric>

#include "counted_memory.hpp"
#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a tape copies wrapped memory once, however often and in whatever order it is used") {
  constexpr std::int64_t side = 400;
  const std::vector<double> ones(side * side, 1);
  for (const std::int64_t step : {1, 2}) {
    CountedMemory memory;
    const auto registry =
        tl::Registry::with_standard_ops({.threads = 1, .cache_bytes = 0, .memory = &memory});
    const Tensor w = registry.ones({side / step}, DType::float64);
    const auto [y, tape] = tl::with_tape([&] {
      Tensor total = tl::sum(w);
      for (int i = 0; i < 5; ++i) {
        const auto x = [&] {
          return registry.wrap(ones.data(), {side, side / step}, {side, step});
        };
        total += tl::sum(tl::matmul(x(), w)) + tl::sum(tl::matmul(w, tl::transpose(x())));
      }
      return total;
    });
    CHECK(memory.in_use < 1.1 * sizeof(double) * ones.size() / step);
    CHECK_VALUES(tape.gradient(y, {w})[0], Numbers(side / step, 1 + 10 * side));
  }
}

TEST_CASE("that copy serves any view within it") {
  std::vector<double> numbers(100000);
  std::iota(numbers.begin(), numbers.end(), 0);
  CountedMemory memory;
  const auto registry =
      tl::Registry::with_standard_ops({.threads = 1, .cache_bytes = 0, .memory = &memory});
  const Tensor w = registry.ones({10}, DType::float64);
  const Tensors views{registry.wrap(numbers.data(), {10000, 10}),
                      registry.wrap(numbers.data(), {100, 100, 10}),
                      registry.wrap(numbers.data() + 30, {9000, 10}),
                      registry.wrap(numbers.data() + 7, {4000, 10}, {20, 2}),
                      registry.wrap(&numbers.back(), {10000, 10}, {-10, -1})};
  Tensor want = tl::zeros_like(w);
  for (const Tensor& x : views) want += tl::sum(tl::reshape(x, {-1, 10}), 0);
  const auto [y, tape] = tl::with_tape([&] {
    Tensor total = registry.scalar(0.0);
    for (const Tensor& x : views) total += tl::sum(x * w);
    return total;
  });
  CHECK(memory.in_use < 1.1 * sizeof(double) * numbers.size());
  std::ranges::fill(numbers, 0);
  CHECK(same_bits(tape.gradient(y, {w})[0], want));
}

TEST_CASE("a view with gaps may run backwards") {
  const std::vector<double> memory{1, 2, 3, 4, 5, 6, 7, 8};
  const Tensor x = standard().wrap(&memory[5], {2, 2}, {-4, 2});
  CHECK_VALUES(slope([&](const Tensor& w) { return w * x; }, tl::ones_like(x)), {6, 8, 2, 4});
}

TEST_CASE("memory that has changed is copied again") {
  std::vector<double> memory{1, 2, 3, 4};
  const Tensor x = standard().wrap(memory.data(), {2, 2}, {1, 2});
  const Tensor w = doubles({1, 1, 1, 1}, {2, 2});
  const auto twice = [&](const Tensor& weights) {
    memory.back() = 4;
    const Tensor first = weights * x;
    memory.back() = 40;
    const Tensor second = weights * x;
    memory.back() = 0;
    return first + second;
  };
  CHECK_VALUES(slope(twice, w), {2, 6, 4, 44});
  CHECK_VALUES(slope(tl::fuse(twice), w), {2, 6, 4, 44});
  const auto careful = tl::fuse(twice, tl::WrappedMemory::may_change);
  CHECK_VALUES(careful(w), {2, 6, 4, 44});
  CHECK_VALUES(careful(doubles(Numbers(8, 1), {2, 2, 2})), {2, 6, 4, 44, 2, 6, 4, 44});
}

}  // namespace
}  // namespace test
