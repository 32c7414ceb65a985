#include <cmath>

#include "support.hpp"

namespace test {
namespace {

Tensor ints(const std::vector<std::int32_t>& values) { return standard().tensor(values); }

TEST_CASE("integer division truncates, wraps, and refuses zero") {
  constexpr auto lowest = std::numeric_limits<std::int32_t>::min();
  CHECK_VALUES(ints({7, -7, lowest}) / ints({2, 2, -1}), {3, -3, lowest});
  CHECK_VALUES(ints({7, -7, lowest}) % ints({-2, 2, -1}), {1, -1, 0});
  CHECK_VALUES(standard().scalar<std::uint16_t>(65535) * 65535, {1});
  CHECK_VALUES(tl::pow(ints({2, 3, -1, 2, 0}), ints({31, 4, -3, -1, 0})), {lowest, 81, -1, 0, 1});
  CHECK_REFUSED(value, "[div] integer division by zero",
                standard().ones({200000}, DType::int32) / 0);
  CHECK_REFUSED(value, "[rem] integer division by zero", ints({1}) % 0);
}

TEST_CASE_TEMPLATE("pow and rem have C's special cases, and exact powers are exact", T, float,
                   double) {
  const std::vector<T> cases{0,    -T{0}, 1,  -1,      2,        -2,     4,       0.25,
                             -0.5, 3,     -3, 0x1p100, -0x1p100, T(inf), T(-inf), T(nan)};
  const auto count = std::ssize(cases);
  const Tensor column = standard().tensor(cases, {count, 1});
  const auto powers = tl::pow(column, standard().tensor(cases)).template to_vector<T>();
  const auto rests = (column % standard().tensor(cases)).template to_vector<T>();
  const auto same = [](T a, T b) {
    return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
  };
  for (std::size_t i = 0; i < powers.size(); ++i) {
    const long double x = cases[i / count];
    const long double y = cases[i % count];
    const long double exact = std::pow(x, y);
    const auto rounded = static_cast<T>(exact);
    CAPTURE(x);
    CAPTURE(y);
    CHECK(same(rests[i], static_cast<T>(std::fmod(x, y))));
    if (rounded == exact || !std::isnormal(rounded)) CHECK(same(powers[i], rounded));
  }
}

TEST_CASE("pow's gradients at a zero or negative base") {
  const Tensors gradients =
      slopes("pow", {doubles({0, 0, 0, 0, -2, 3}), doubles({0, 1, 2, 0.5, 3, 2})});
  CHECK_VALUES(gradients[0], {0, 1, 0, inf, 12, 6});
  CHECK_VALUES(gradients[1], {0, 0, 0, 0, nan, 9 * std::log(3)}, 1e-15);
}

TEST_CASE("no step overflows where the result does not") {
  CHECK_VALUES(slopes("div", {floats({1e30F}), floats({1e30F})})[1], {-1e-30}, 1e-6);
  CHECK_VALUES(slopes("div", {floats({1e-30F}), floats({1e-30F})})[1], {-1e30}, 1e-6);
  CHECK_VALUES(slopes("pow", {floats({0x1p-136F}), floats({0x1p-5F})})[0], {std::exp2(126.75)},
               1e-6);
  constexpr float huge = 3.2e38F;
  constexpr float almost_two = 1.99F;
  CHECK_VALUES(slopes("pow", {floats({huge}), floats({almost_two})})[0],
               {almost_two * std::pow(double{huge}, almost_two - 1.0)}, 1e-6);
  CHECK_VALUES(slopes("pow", {floats({1e20F}), floats({2})})[0], {2e20}, 1e-6);
  CHECK_VALUES(
      standard().backward("div", floats({1e-10F, 0}), {floats({1}), floats({1e-20F, 1e-20F})})[1],
      {-1e30, 0}, 1e-6);
  const Tensor large = standard().scalar(Complex(1.5e308, 1.5e308));
  CHECK((large / large).item<Complex>() == 1.0);
  CHECK(tl::fma(large, Complex(1, 1), -large).item<Complex>() == Complex(-1.5e308, 1.5e308));
  CHECK_VALUES(large / Complex(1, 1), {1.5e308}, 1e-15);
}

TEST_CASE("fma rounds once") {
  CHECK_VALUES(tl::fma(floats({1 + 0x1p-12F}), 1 + 0x1p-12, -1 - 0x1p-11), {0x1p-24});
  CHECK_VALUES(tl::fma(doubles({1 + 0x1p-27}), 1 + 0x1p-27, -1 - 0x1p-26), {0x1p-54});
}

TEST_CASE("maximum and minimum pass NaN, and ties share the gradient") {
  const Tensors pair{doubles({1, 2, nan, 0}), doubles({1, 3, 0, nan})};
  CHECK_VALUES(tl::maximum(pair[0], pair[1]), {1, 3, nan, nan});
  CHECK_VALUES(tl::minimum(pair[0], pair[1]), {1, 2, nan, nan});
  CHECK_VALUES(slopes("maximum", pair)[0], {0.5, 0, 1, 1});
  CHECK_VALUES(slopes("minimum", pair)[1], {0.5, 0, 1, 1});
  CHECK(same_bits(tl::maximum(doubles({-0.0, 0}), doubles({0, -0.0})), doubles({0, 0})));
}

TEST_CASE("clip") {
  const Tensor x = doubles({-1, 0, 1, 2, 3});
  CHECK_VALUES(tl::clip(x, 5, 2), {2, 2, 2, 2, 2});
  CHECK_VALUES(tl::clip(doubles({nan, -inf}), std::nullopt, 1), {nan, -inf});
  CHECK_VALUES(tl::clip(ints({-7, 7}), 0), {0, 7});
  const Tensors gradients = slopes("clip", {x, doubles({0}), doubles({2})});
  CHECK_VALUES(gradients[0], {0, 1, 1, 1, 0});
  CHECK_VALUES(gradients[1], {1});
  CHECK_VALUES(gradients[2], {1});
}

TEST_CASE("comparisons, logic and where") {
  const Tensor x = doubles({1, 2, nan});
  CHECK_VALUES(x < 2, {1, 0, 0});
  CHECK_VALUES(x >= 2, {0, 1, 0});
  CHECK_VALUES(tl::not_equal(x, 2), {1, 0, 1});
  CHECK_VALUES(tl::logical_and(x <= 2, x > 1), {0, 1, 0});
  CHECK_VALUES(tl::logical_or(x > 1, false), {0, 1, 0});
  CHECK_VALUES(tl::where(x < 2, x, 9), {1, 9, 9});
  CHECK_REFUSED(dtype, "no kernel for complex128", standard().scalar(Complex(1)) < 1);
  // The branch not taken gets a zero gradient, and zero times an infinite slope is NaN.
  CHECK_VALUES(
      slope([](const Tensor& t) { return tl::where(t > 0, tl::sqrt(t), 0); }, doubles({4, 0})),
      {0.25, nan});
}

TEST_CASE("a half-type gradient is summed before it is rounded") {
  const Tensor x = tl::cast(doubles({60000, -60000, 1}), DType::float16);
  const Tensor w = standard().ones({}, DType::float16);
  CHECK_VALUES(standard().backward("mul", tl::full_like(x, 2), {x, w})[1], {2});
}

TEST_CASE("a complex quotient keeps one part when the other overflows") {
  const Tensor tiny = standard().tensor<Complex>({{0, 1e-310}, {1e-310, 0}});
  CHECK((1 / tiny).to_vector<Complex>() == std::vector<Complex>{{0, -inf}, {inf, 0}});
}

TEST_CASE("scale_real and scale_complex") {
  const Tensor whole = standard().tensor<std::int8_t>({1, -2});
  CHECK_VALUES(tl::scale_real(whole, 2.6), {3, -6});
  CHECK_VALUES(tl::scale_real(whole, -2.5), {-2, 4});
  CHECK_VALUES(slope([](const Tensor& x) { return tl::scale_real(x, 2.6); }, doubles({1})), {2.6});
  CHECK_REFUSED(dtype, "does not fit int8", tl::scale_real(whole, 127.5));
  CHECK_REFUSED(argument, "finite", tl::scale_real(whole, nan));
  CHECK_REFUSED(argument, "finite", tl::scale_real(floats({1}), inf));

  const Tensor z = standard().scalar(Complex(1, 2));
  CHECK(tl::scale_complex(z, {0, 1}).item<Complex>() == Complex(-2, 1));
  CHECK_REFUSED(dtype, "cast", tl::scale_complex(doubles({1}), {0, 1}));
  CHECK_REFUSED(argument, "finite", tl::scale_complex(z, {0, inf}));
}

TEST_CASE("% and unary minus take numbers on either side") {
  CHECK_VALUES(-integers({7, -7}) % 4, {-3, 3});
  CHECK_VALUES(7 % integers({4, -5}), {3, 2});
}

}  // namespace
}  // namespace test
