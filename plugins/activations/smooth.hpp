#pragma once

// Smooth activations. Those of the form x gate(x) bound x where the gate is already flat, so that
// an infinite x never meets a zero.

#include <numbers>
#include <tl/formula.hpp>

namespace activations {

/// Every gate below is exactly 0 or 1 beyond this, in float64 too.
inline constexpr double saturated = 1000;

struct Sigmoid {
  static constexpr tl::OpInfo info{"sigmoid", "1 / (1 + e^-x)", tl::dtypes::inexact};

  auto operator()(auto x) const { return sigmoid(x); }
};

struct Tanh {
  static constexpr tl::OpInfo info{"tanh", "hyperbolic tangent", tl::dtypes::inexact};

  auto operator()(auto x) const { return tanh(x); }
};

struct Softplus {
  static constexpr tl::OpInfo info{"softplus", "log(1 + e^x)"};

  auto operator()(auto x) const { return softplus(x); }
};

/// The derivative of x sigmoid(u), given u and x u'.
auto gated_slope(auto u, auto x_times_du) {
  const auto e = decay(u);
  const auto inverse = 1 / (1 + e);
  return mul_add(x_times_du, e * inverse, select(u >= 0, 1, e)) * inverse;
}

struct Swish {
  static constexpr tl::OpInfo info{"swish", "x sigmoid(x), also called SiLU"};

  auto operator()(auto x) const { return at_least(x, -saturated) * sigmoid(x); }
  auto gradient(auto g, auto x) const {
    return g * gated_slope(x, clamp(x, -saturated, saturated));
  }
};

struct Mish {
  static constexpr tl::OpInfo info{"mish", "x tanh(softplus(x))"};
  /// The gate and the slope round to 1 well before this, and e^2x is still finite in float32.
  static constexpr double flat = 30;

  // With n = e^x (e^x + 2), the gate is n / (n + 2).
  auto operator()(auto x) const {
    const auto e = exp(at_most(x, flat));
    const auto n = e * (e + 2);
    return at_least(x, -saturated) * (n / (n + 2));
  }
  auto gradient(auto g, auto x) const {
    x = clamp(x, -saturated, flat);
    const auto e = exp(x);
    const auto n = e * (e + 2);
    const auto divisor = n + 2;
    return g * (mul_add(4 * x, mul_add(e, e, e) / divisor, n) / divisor);
  }
};

struct Gelu {
  static constexpr tl::OpInfo info{"gelu", "x (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))) / 2"};
  // (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its digits in the lower tail.
  static constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;

  auto operator()(auto x) const {
    return at_least(x, -saturated) * sigmoid(x * mul_add(x * x, cubic, linear));
  }
  auto gradient(auto g, auto x) const {
    x = clamp(x, -saturated, saturated);
    return g *
           gated_slope(x * mul_add(x * x, cubic, linear), x * mul_add(x * x, 3 * cubic, linear));
  }
};

struct GeluErf {
  static constexpr tl::OpInfo info{"gelu_erf", "x (1 + erf(x / sqrt(2))) / 2"};

  auto operator()(auto x) const { return at_least(x, -saturated) * normal_cdf(x); }
  auto gradient(auto g, auto x) const {
    return g * mul_add(clamp(x, -saturated, saturated), normal_pdf(x), normal_cdf(x));
  }
};

}  // namespace activations
