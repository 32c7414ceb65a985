#pragma once

#include "tl/math/coefficients.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// log((1 + f) * 2^exponent), for 1 + f between sqrt(1/2) and sqrt(2).
template <Vector V>
V log_of_parts(V f, V exponent) {
  using C = Coefficients<typename V::Element>;
  V correction;  // log(1 + f) - f
  if constexpr (std::is_same_v<typename V::Element, float>) {
    correction = (f * f) * mul_add(f, polynomial(f, C::log), -0.5);
  } else {
    // log(1 + f) = 2 atanh(s), and 2s = f - sf.
    const V s = f / (2 + f);
    const V z = s * s;
    correction = s * mul_add(z, mul_add(z, polynomial(z, C::atanh), C::two_thirds[0]), -f);
  }
  return mul_add(exponent, C::ln2[0], f + mul_add(exponent, C::ln2[1], correction));
}

/// `logarithm` where x is positive and finite, and otherwise what log(x) is.
template <Vector V>
V with_log_limits(V x, V logarithm) {
  const auto limit = [&] {
    return select(x == 0, -infinity<float>, select(x < 0, not_a_number<float>, x));
  };
  return select_rarely(!(x > 0 && x < infinity<float>), limit, logarithm);
}

template <Vector V>
V log(V x) {
  const auto [mantissa, exponent] = decompose(x);
  return with_log_limits(x, log_of_parts(mantissa - 1, exponent));
}

template <Vector V>
V log1p(V x) {
  const V sum = 1 + x;
  const V exponent = decompose_normal(sum).exponent;
  // The mantissa of 1 + x, less 1, taken from x itself since the sum has lost its low bits.
  const V f = scale(x, -exponent) + (power_of_two(-at_most(exponent, 60)) - 1);
  return with_log_limits(sum, copysign(log_of_parts(f, exponent), x));
}

/// log(1 + e^x)
template <RealNumber V>
V softplus(V x) {
  const V e = decay(x);
  if constexpr (std::is_same_v<typename V::Element, float>) {
    return at_least(x, 0) + mul_add(e, e * polynomial(e, Coefficients<float>::log1p), e);
  } else {
    return at_least(x, 0) + log1p(e);
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
