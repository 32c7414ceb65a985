#pragma once

// Activations made of pieces that meet at kinks. Each comparison sends NaN to a piece that keeps
// it.

#include <tl/formula.hpp>

namespace activations {

struct Relu {
  static constexpr tl::OpInfo info{"relu", "max(x, 0)", tl::dtypes::reals};

  auto operator()(auto x) const { return select(x <= 0, 0, x); }
};

struct LeakyRelu {
  static constexpr tl::OpInfo info{"leaky_relu", "x above 0, else alpha x"};
  double alpha = 0.01;
  static constexpr auto attributes = tl::attributes<&LeakyRelu::alpha>("alpha");

  auto operator()(auto x) const { return select(x > 0, x, alpha * x); }
};

struct Elu {
  static constexpr tl::OpInfo info{"elu", "x above 0, else alpha (e^x - 1)"};
  double alpha = 1;
  static constexpr auto attributes = tl::attributes<&Elu::alpha>("alpha");

  auto operator()(auto x) const { return select(x > 0, x, alpha * expm1(x)); }
};

struct Selu {
  static constexpr tl::OpInfo info{"selu", "gamma elu(x, alpha)"};
  double alpha = 1.6732632423543772;
  double gamma = 1.0507009873554805;
  static constexpr auto attributes = tl::attributes<&Selu::alpha, &Selu::gamma>("alpha", "gamma");

  auto operator()(auto x) const { return select(x > 0, gamma * x, gamma * alpha * expm1(x)); }
};

struct HardSigmoid {
  static constexpr tl::OpInfo info{"hard_sigmoid", "clip(alpha x + beta, 0, 1)"};
  double alpha = 1.0 / 6;
  double beta = 0.5;
  static constexpr auto attributes =
      tl::attributes<&HardSigmoid::alpha, &HardSigmoid::beta>("alpha", "beta");

  auto operator()(auto x) const {
    // Tested before beta is added, as that rounding would move the kinks.
    const auto ramp = alpha * x;
    return select(ramp <= -beta, 0, select(ramp >= 1 - beta, 1, ramp + beta));
  }
};

struct HardSwish {
  static constexpr tl::OpInfo info{"hard_swish", "x clip(x / 6 + 1/2, 0, 1)"};

  auto operator()(auto x) const {
    return select(x <= -3, 0, select(x >= 3, x, x * mul_add(x, 1.0 / 6, 0.5)));
  }
  auto gradient(auto g, auto x) const {
    return select(x <= -3, 0, select(x >= 3, g, g * mul_add(x, 1.0 / 3, 0.5)));
  }
};

}  // namespace activations
