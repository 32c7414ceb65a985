#include <tl/transform.hpp>

#include "support.hpp"

namespace test {
namespace {

TEST_CASE("transform gives each element's index and operands") {
  const Tensor x = tl::cast(doubles({1, 2, 3}), DType::float16);
  const tl::MutableTensor y = tl::empty_like(x);
  const auto function = [](std::int64_t i, double a, double b) { return 100 * i + a * b; };
  tl::transform(y, function, x, x);
  CHECK_VALUES(y, {1, 104, 209});
  CHECK_REFUSED(shape, "output's shape", tl::transform(y, function, x, floats({1})));
  CHECK_REFUSED(dtype, "float32", tl::transform(y, function, x, floats({1, 2, 3})));
}

TEST_CASE("uniform_at is SplitMix64, and nearby seeds share no sequence") {
  // The generator's first outputs from state 0.
  CHECK(tl::uniform_at(0, 0) == (0xe220a8397b1dcdaf >> 11) * 0x1p-53);
  CHECK(tl::uniform_at(0, 1) == (0x6e789e6aa1b965f4 >> 11) * 0x1p-53);
  double covariance = 0;
  for (int i = 0; i < 10000; ++i)
    covariance += (tl::uniform_at(1, i) - 0.5) * (tl::uniform_at(2, i) - 0.5) / 10000;
  CHECK(std::abs(covariance) < 4 / 12.0 / 100);  // four standard errors
}

}  // namespace
}  // namespace test
