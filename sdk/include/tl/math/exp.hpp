#pragma once

// The exponential, and the functions built on it.

#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// Beyond plus or minus this, e^x is infinite or zero.
template <class T>
inline constexpr double exp_limit = std::is_same_v<T, float> ? 110 : 750;

/// e^x as (1 + fraction) * 2^exponent.
template <class T>
struct ExpParts {
  Vec<T> fraction;
  Vec<T> exponent;

  /// For x within `exp_limit`.
  explicit ExpParts(Vec<T> x) : exponent(nearest_multiple(x, std::numbers::log2e)) {
    using C = Coefficients<T>;
    const Vec<T> r = mul_add(exponent, -C::ln2[1], mul_add(exponent, -C::ln2[0], x));
    fraction = mul_add(r * r, polynomial(r, C::exp), r);
  }

  Vec<T> value() const { return scale(fraction + 1, exponent); }
};

template <class T>
Vec<T> exp(Vec<T> x) {
  return ExpParts<T>(clamp(x, -exp_limit<T>, exp_limit<T>)).value();
}

/// e^-|x|, which cannot overflow.
template <class T>
Vec<T> decay(Vec<T> x) {
  return ExpParts<T>(at_least(-abs(x), -exp_limit<T>)).value();
}

template <class T>
Vec<T> expm1(Vec<T> x) {
  // Below e^-40 the result rounds to -1, and above 2^60 the 1 is lost.
  const ExpParts<T> parts(clamp(x, -40, exp_limit<T>));
  const Vec<T> one_scaled = power_of_two(-at_most(parts.exponent, 60));
  return copysign(scale(parts.fraction + (1 - one_scaled), parts.exponent), x);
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

template <class T>
Vec<T> tanh(Vec<T> x) {
  const ExpParts<T> parts(at_most(abs(x), 20) * -2);
  const Vec<T> power = power_of_two(parts.exponent);
  // (e - 1) / (e + 1) for e = e^-2|x|, without rounding e first.
  return copysign(
      mul_add(parts.fraction, power, power - 1) / mul_add(parts.fraction, power, power + 1), x);
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
