#include <map>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("a profiler counts each op once, and not the ops inside it") {
  const tl::Profiler profiler;
  slope([](const Tensor& x) { return tl::mean(x * x * x); }, doubles({1, 2}));
  std::map<std::string, std::int64_t> calls;
  for (const auto& entry : profiler.entries())
    calls[entry.op + (entry.backward ? "'" : "")] = entry.calls;
  CHECK(calls == decltype(calls){{"mul", 2}, {"mul'", 2}, {"mean", 1}, {"mean'", 1}});
}

TEST_CASE("the finite check shows the element and its operands") {
  const Tensor x = doubles({1, 2, 0, 4, 5, 6}, {2, 3});
  {
    const tl::FiniteCheck check;
    CHECK_REFUSED(value, "[div] the result is inf at [0, 2], from a = 7.0, b = 0.0",
                  doubles({7}) / x);
    CHECK_REFUSED(value, "[sqrt] the gradient for x is inf at [0, 2], from x = 0.0, upstream = 1.0",
                  slope(tl::sqrt, x));
    CHECK_REFUSED(value, "[sum] the result is inf, from x: float32 (2,), all finite",
                  tl::sum(floats({3e38F, 3e38F})));
    CHECK_REFUSED(value, "the total gradient for a is inf",
                  slope([](const Tensor& t) { return t * 3e38 + t * 3e38; }, floats({0})));
    CHECK_VALUES(tl::clip(x, std::nullopt, 1), {1, 1, 0, 1, 1, 1});
  }
  CHECK(values(1 / x)[2] == inf);
}

}  // namespace
}  // namespace test
