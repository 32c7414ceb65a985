#include <cmath>
#include <numbers>

#include "support.hpp"

namespace test {
namespace {

Tensor complex(double re, double im) { return standard().scalar(Complex(re, im)); }
bool is_near(const Tensor& got, Complex want) {
  return std::abs(got.item<Complex>() - want) <= 1e-15 * std::abs(want);
}

TEST_CASE("the sign of zero is kept") {
  for (const char* op :
       {"sqrt", "sign", "expm1", "log1p", "sin", "tanh", "erf", "ceil", "floor", "round"}) {
    CAPTURE(op);
    CHECK(same_bits(tl::call(op, {floats({-0.0F, 0})}), floats({-0.0F, 0})));
    CHECK(same_bits(tl::call(op, {doubles({-0.0, 0})}), doubles({-0.0, 0})));
  }
  CHECK_VALUES(1 / -floats({0}), {-inf});
}

TEST_CASE("erf ends at exactly 1, so that x * (1 + erf(x)) vanishes") {
  CHECK_VALUES(tl::erf(floats({4, -4, 1e30F, -1e30F})), {1, -1, 1, -1});
  CHECK_VALUES(tl::erf(doubles({6, -6, inf, -inf})), {1, -1, 1, -1});
}

TEST_CASE("integers wrap") {
  const Tensor x = standard().tensor<std::int8_t>({-128, -3, 0, 5});
  CHECK_VALUES(-x, {-128, 3, 0, -5});
  CHECK_VALUES(tl::abs(x), {-128, 3, 0, 5});
  CHECK_VALUES(tl::sign(x), {-1, -1, 0, 1});
  CHECK_REFUSED(dtype, "[exp] has no kernel for int8 on cpu; cast", tl::exp(x));
}

TEST_CASE("predicates give bools") {
  const Tensor x = doubles({0, 1, -inf, nan});
  CHECK(tl::isnan(x).to_vector<bool>() == std::vector{false, false, false, true});
  CHECK_VALUES(tl::isfinite(x), {1, 1, 0, 0});
  CHECK_VALUES(tl::logical_not(x), {1, 0, 0, 0});
  CHECK_VALUES(tl::isnan(complex(1, nan)), {1});
}

TEST_CASE("complex values and gradients") {
  const Tensor z = complex(1, 2);
  CHECK(slope([](const Tensor& t) { return tl::real(t * t); }, z).item<Complex>() ==
        Complex(2, -4));
  CHECK(tl::abs(complex(3e300, 4e300)).item<double>() == doctest::Approx(5e300));
  CHECK(is_near(slope(tl::abs, complex(3e-320, 4e-320)), {0.6, 0.8}));
  CHECK(slope(tl::abs, complex(0, 0)).item<Complex>() == 0.0);
  CHECK(tl::imag(tl::cast(z, DType::complex64)).item<float>() == 2);
  CHECK(is_near(tl::expm1(complex(1e-20, 1e-20)), {1e-20, 1e-20}));
  CHECK(is_near(tl::log1p(complex(1e-20, 1e-20)), {1e-20, 1e-20}));
  CHECK(is_near(tl::sqrt(complex(-4, -0.0)), {0, -2}));
  CHECK(is_near(slope(tl::tanh, complex(0, 1e308)), std::pow(std::cos(1e308), -2)));
  // From mpmath.
  CHECK(is_near(tl::sigmoid(complex(1e-8, std::numbers::pi)),
                {100000000.49999999, 1.2246467991473529}));
  CHECK(is_near(tl::sigmoid(complex(1000, 1)), 1));
  CHECK(tl::sigmoid(complex(-1000, 1)).item<Complex>() == 0.0);
}

TEST_CASE("cast truncates, saturates and wraps") {
  const Tensor x = doubles({-1.9, 2.9, 1e30, -inf, nan});
  CHECK_VALUES(tl::cast(x, DType::int8), {-1, 2, 127, -128, 0});
  CHECK_VALUES(tl::cast(x, DType::uint64), {0, 2, 0x1p64, 0, 0});
  CHECK_VALUES(tl::cast(x, DType::boolean), {1, 1, 1, 1, 1});
  CHECK_VALUES(tl::cast(standard().scalar(300), DType::uint8), {44});
  CHECK_VALUES(tl::cast(complex(0, 1), DType::boolean), {1});
  CHECK(slope([](const Tensor& t) { return tl::cast(t, DType::float16) * 3; }, doubles({1}))
            .item<double>() == 3);
  CHECK_REFUSED(dtype, "'float' is not a dtype", tl::call("cast", {x}, {{"to", "float"}}));
}

TEST_CASE("convert refuses a cast that can lose information") {
  const Tensor x = standard().scalar<std::uint8_t>(200);
  CHECK_VALUES(tl::convert(x, DType::bfloat16), {200});
  CHECK_REFUSED(dtype, "use cast", tl::convert(x, DType::int8));
  CHECK_REFUSED(dtype, "use cast", tl::convert(tl::cast(x, DType::float16), DType::bfloat16));
  CHECK_REFUSED(dtype, "use cast", tl::convert(tl::cast(x, DType::bfloat16), DType::float16));
}

}  // namespace
}  // namespace test
