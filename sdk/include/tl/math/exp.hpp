#pragma once

// The exponential, and the functions built on it.

#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// Beyond plus or minus this, e^x is infinite or zero.
template <Vector V>
inline constexpr double exp_limit = std::is_same_v<typename V::Element, float> ? 110 : 750;

/// e^x as (1 + fraction) * 2^exponent.
template <Vector V>
struct ExpParts {
  using C = Coefficients<typename V::Element>;

  V exponent;
  V rest;  ///< x - exponent log(2), at most about log(2) / 2 either way

  /// For x within about `exp_limit`.
  static ExpParts of(V x) {
    const V n = nearest_multiple(x, std::numbers::log2e);
    return {n, mul_add(n, -C::ln2[1], mul_add(n, -C::ln2[0], x))};
  }

  V fraction() const { return mul_add(rest * rest, polynomial(rest, C::exp), rest); }
  V value() const {
    if constexpr (!has_fma) return scale(fraction() + 1, exponent);
    return scale(mul_add(mul_add(polynomial(rest, C::exp), rest, 1), rest, 1), exponent);
  }
};

/// For x within about `exp_limit`.
template <Vector V>
V bounded_exp(V x) {
  return ExpParts<V>::of(x).value();
}

template <Vector V>
V exp(V x) {
  return bounded_exp(clamp(x, -exp_limit<V>, exp_limit<V>));
}

/// e^-|x|, which cannot overflow.
template <Vector V>
V decay(V x) {
  return bounded_exp(at_least(-abs(x), -exp_limit<V>));
}

template <Vector V>
V expm1(V x) {
  // Below e^-40 the result rounds to -1, and above 2^60 the 1 is lost.
  const auto parts = ExpParts<V>::of(clamp(x, -40, exp_limit<V>));
  const V one_scaled = power_of_two(-at_most(parts.exponent, 60));
  return copysign(scale(parts.fraction() + (1 - one_scaled), parts.exponent), x);
}

template <RealNumber V>
V sigmoid(V x) {
  const V e = decay(x);
  return select(x >= 0, 1, e) / (1 + e);
}

/// sigmoid'(x). The form s (1 - s) has no correct digit once s is near 1.
template <RealNumber V>
V sigmoid_slope(V x) {
  const V e = decay(x);
  return e / mul_add(e, e + 2, 1);
}

template <RealNumber V>
V tanh_slope(V x) {
  return 4 * sigmoid_slope(x + x);
}

template <Vector V>
V tanh(V x) {
  const auto parts = ExpParts<V>::of(at_most(abs(x), 20) * -2);
  const V power = power_of_two(parts.exponent);
  // (e - 1) / (e + 1) for e = e^-2|x|, without rounding e first.
  return copysign(
      mul_add(parts.fraction(), power, power - 1) / mul_add(parts.fraction(), power, power + 1), x);
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
