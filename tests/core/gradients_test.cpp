#include "support.hpp"

namespace test {
namespace {

TEST_CASE("value_and_grad, of a tensor or of several") {
  const Tensor x = doubles({1, 2});
  const auto [value, gradient] =
      tl::value_and_grad([&](const Tensor& y) { return tl::sum(y * y * x); })(x);
  CHECK_VALUES(value, {9});
  CHECK_VALUES(gradient, {2, 8});  // the captured x is a constant

  const auto f = tl::value_and_grad([](const Tensors& w) { return tl::sum(w[0] - 3 * w[1]); });
  const Tensors gradients = f({x, x, x}).second;
  CHECK_VALUES(tl::concatenate(gradients), {1, 1, -3, -3, 0, 0});
  CHECK_REFUSED(gradient, "int64", f({x, x, integers({1})}));
  CHECK_REFUSED(shape, "one real float, but gave float64 (2,)", tl::value_and_grad(tl::exp)(x));
  CHECK_REFUSED(dtype, "complex128", tl::value_and_grad(tl::exp)(standard().scalar(Complex(1, 1))));
}

/// x * x, with the gradient that `backward` claims.
tl::GradcheckResult check_square(
    const Tensor& x, const std::function<Tensor(const Tensor&, const Tensor&)>& backward) {
  const auto square = [&](const Tensor& y) {
    return tl::record("square", {y}, y * y, [&](const Tensor& g, const Tensors& in) {
      return Tensors{backward(g, in[0])};
    });
  };
  return tl::gradcheck(square, x);
}

TEST_CASE("gradcheck names the element whose gradient is wrong") {
  const Tensor x = doubles({1, 2, 3, 4e6}, {2, 2});
  CHECK(check_square(x, [](auto& g, auto& y) { return 2 * g * y; }));
  const auto slightly_off = [](auto& g, auto& y) {
    return g * y * doubles({2, 2, 2.001, 2}, {2, 2});
  };
  CHECK(check_square(x, slightly_off)
            .mismatch.starts_with("input 0 at [1, 0]: the gradient of a random sum"));
  CHECK(!check_square(x, [](auto& g, auto& y) { return 2 * tl::transpose(g) * y; }));
  CHECK(!check_square(x, [](auto& g, auto&) { return g * nan; }));

  const Tensor z = standard().tensor<Complex>({{1, 2}});
  CHECK(check_square(z, [](auto& g, auto& y) { return 2 * g * tl::conj(y); }));
  CHECK(check_square(z, [](auto& g, auto& y) {
          return 2 * g * y;
        }).mismatch.starts_with("input 0 at [0], real part"));
}

TEST_CASE("gradcheck finds a step that suits, but none that hides a missing gradient") {
  CHECK(tl::gradcheck([](const auto& x) { return tl::sum(tl::exp(x)); }, doubles({-5, 14})));
  CHECK(tl::gradcheck(tl::log, doubles({1e-4})));
  CHECK(tl::gradcheck(tl::sin, doubles({1e4})));
  CHECK(!tl::gradcheck([](const auto& in) { return tl::detach(in[0]) + 1e9; },
                       Tensors{doubles({1})}));
  CHECK(check_square(doubles({3}), [](auto& g, auto& y) {
          return g * y;
        }).mismatch.starts_with("input 0 at [0]: the gradient is 3, "));
}

TEST_CASE("the function may have state") {
  const auto f = tl::value_and_grad([calls = 0](const Tensor& x) mutable { return x * ++calls; });
  CHECK_VALUES(f(doubles({5})).second, {1});
  CHECK_VALUES(f(doubles({5})).second, {2});
}

TEST_CASE("gradcheck refuses what it cannot judge, and leaves an open tape alone") {
  CHECK_REFUSED(dtype, "input 0 is float32", tl::gradcheck(tl::exp, floats({1})));
  CHECK_REFUSED(dtype, "the output is bool", tl::gradcheck(tl::isnan, doubles({1})));
  CHECK_REFUSED(gradient, "no input", tl::gradcheck(tl::neg, integers({1})));
  CHECK_REFUSED(argument, "step", tl::gradcheck(tl::neg, doubles({1}), {.step = 0}));
  CHECK(tl::with_tape([] { CHECK(tl::gradcheck(tl::exp, doubles({1}))); }).operations_count() == 0);
}

}  // namespace
}  // namespace test
