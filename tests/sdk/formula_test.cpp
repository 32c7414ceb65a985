// Formulas added in-process. With no instruction set flags these run on one lane.

#include "tl/formula.hpp"

#include <cmath>

#include "support.hpp"

namespace test {
namespace {

struct Blend {
  static constexpr tl::OpInfo info{"blend"};
  std::int64_t power = 1;
  bool flip = false;
  static constexpr auto attributes = tl::attributes<&Blend::power, &Blend::flip>("power", "flip");

  auto operator()(auto a, auto b, auto t) const {
    auto weight = t;
    for (std::int64_t i = 1; i < power; ++i) weight *= t;
    if (flip) weight = 1 - weight;
    a += weight * (b - a);
    return a;
  }
};

struct SafeRoot {
  static constexpr tl::OpInfo info{"safe_root"};
  auto operator()(auto x) const { return sqrt(max(x, 0)); }
};

struct Quantize {
  static constexpr tl::OpInfo info{"quantize", "", tl::dtypes::floats, tl::Gradient::surrogate};
  auto operator()(auto x) const { return round(x); }
  auto gradient(auto g, auto x) const { return select(abs(x) <= 1, g, 0); }
};

struct Opaque {
  static constexpr tl::OpInfo info{"opaque", "", tl::dtypes::numbers, tl::Gradient::none};
  auto operator()(auto x) const { return x * x + 1; }
};

struct Everything {
  static constexpr tl::OpInfo info{"everything"};
  auto operator()(auto x) const {
    return erfc(x) + normal_pdf(x) + normal_cdf(x) + softplus(x) + pow(2, x) + pow(x, 3) +
           trunc(x) + copysign(x, -1) + clamp(x, 0, 1) + log1p(x) * cos(x) + tanh(x);
  }
};

struct Scale {
  static constexpr tl::OpInfo info{"scale"};
  double factor = 1;
  auto operator()(auto x) const { return x * factor; }
};

// Such a gradient cannot be called, and the SDK refuses it rather than fall back to dual numbers.
struct NotConst : Scale {
  auto gradient(auto g, auto /*x*/) { return g; }
};
static_assert(tl::detail::MentionsGradient<NotConst> && !tl::detail::MentionsGradient<Scale>);
static_assert(!tl::math::FormulaLoops<NotConst, float>::has_own_gradient);

struct FalselyLinear {
  static constexpr tl::OpInfo info{"square", "", tl::dtypes::floats, tl::Gradient::constant_slope};
  auto operator()(auto x) const { return x * x; }
};

TEST_CASE("a slope wrongly declared constant is NaN, not zero") {
  tl::Registry registry;
  registry.add<FalselyLinear>();
  CHECK_VALUES(slopes("square", {registry.scalar(3.0)})[0], {nan});
}

TEST_CASE("a formula keeps the members that it was added with") {
  tl::Registry registry;
  registry.add(std::make_unique<Scale>(Scale{5}));
  CHECK_VALUES(registry.call("scale", {2}), {10});
}

struct Fussy {
  static constexpr tl::OpInfo info{"fussy"};
  std::int64_t bits = 8;
  static constexpr auto attributes = tl::attributes<&Fussy::bits>("bits");
  void validate() const {
    if (bits < 1) tl::fail(ErrorKind::argument, "bits is ", bits);
  }
  auto operator()(auto x) const { return x * bits; }
};

TEST_CASE("a formula may refuse its attributes, even for an empty tensor") {
  tl::Registry registry;
  registry.add<Fussy>();
  CHECK_VALUES(registry.call("fussy", {2}), {16});
  CHECK_REFUSED(argument, "[fussy] bits is 0",
                registry.call("fussy", {registry.zeros({0})}, {{"bits", 0}}));
}

template <class Formula>
tl::Registry registry_with() {
  tl::Registry registry;
  registry.add<Formula>();
  return registry;
}

TEST_CASE("a formula of three inputs broadcasts and differentiates, with no plugin") {
  const auto registry = registry_with<Blend>();
  const Tensors inputs{registry.tensor<double>({1, 2}), registry.scalar(5.0),
                       registry.tensor<double>({0.5, 0.25})};
  CHECK_VALUES(registry.call("blend", inputs), {3, 2.75});
  CHECK_VALUES(registry.call("blend", inputs, {{"flip", true}}), {3, 4.25});
  const Tensors gradients = slopes("blend", inputs, {{"power", 2}});
  CHECK_VALUES(gradients[0], {0.75, 0.9375});
  CHECK_VALUES(gradients[1], {0.3125});
  CHECK_VALUES(gradients[2], {4, 1.5});
  CHECK(registry.get("blend").signature() == "blend(a, b, c, power=1, flip=false)");
  CHECK_REFUSED(argument, "'power' takes int; got 1.5",
                registry.call("blend", inputs, {{"power", 1.5}}));
  CHECK_REFUSED(dtype, "no kernel for int32", registry.call("blend", {registry.scalar(1), 1, 1}));
}

TEST_CASE("a lane cut off by max has slope 0, even before an infinite slope") {
  const auto registry = registry_with<SafeRoot>();
  CHECK_VALUES(slopes("safe_root", {registry.tensor<float>({-1, 4})})[0], {0, 0.25});
}

TEST_CASE("a hand-written gradient wins, and may be declared a surrogate") {
  const auto registry = registry_with<Quantize>();
  const Tensor x = registry.tensor<float>({0.5, 1.5, -2.5});
  CHECK_VALUES(registry.call("quantize", {x}), {0, 2, -2});
  CHECK_VALUES(slopes("quantize", {x})[0], {1, 0, 0});
  CHECK(registry.get("quantize").derivative == "surrogate");
}

TEST_CASE("a formula may take integers and complex numbers, and may lack a derivative") {
  const auto registry = registry_with<Opaque>();
  CHECK(registry.call("opaque", {registry.scalar<std::int8_t>(12)}).item<std::int8_t>() ==
        145 - 256);
  CHECK(registry.call("opaque", {registry.scalar(Complex(1, 2))}).item<Complex>() ==
        Complex(-2, 4));
  CHECK_REFUSED(gradient, "[opaque] has no derivative", slopes("opaque", {registry.scalar(1.0)}));
}

TEST_CASE("the functions that no standard op exposes match the C library") {
  const auto exact = [](double x) {
    return std::erfc(x) + std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi) +
           std::erfc(-x / std::sqrt(2)) / 2 + std::log1p(std::exp(x)) + std::exp2(x) + x * x * x +
           std::trunc(x) - std::abs(x) + std::clamp(x, 0.0, 1.0) + std::log1p(x) * std::cos(x) +
           std::tanh(x);
  };
  const auto registry = registry_with<Everything>();
  for (const double x : {-0.7, 0.3, 1.6, 4.2}) {
    CHECK_VALUES(registry.call("everything", {registry.scalar(x)}), {exact(x)}, 1e-14);
    CHECK_VALUES(slopes("everything", {registry.scalar(x)})[0],
                 {(exact(x + 1e-6) - exact(x - 1e-6)) / 2e-6}, 1e-8);
  }
}

}  // namespace
}  // namespace test
