#pragma once

#include "tl/math/coefficients.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// log((1 + f) * 2^exponent), for 1 + f between sqrt(1/2) and sqrt(2).
template <class T>
Vec<T> log_of_parts(Vec<T> f, Vec<T> exponent) {
  using C = Coefficients<T>;
  Vec<T> correction;  // log(1 + f) - f
  if constexpr (std::is_same_v<T, float>) {
    correction = (f * f) * mul_add(f, polynomial(f, C::log), -0.5);
  } else {
    // log(1 + f) = 2 atanh(s), and 2s = f - sf.
    const Vec<T> s = f / (2 + f);
    const Vec<T> z = s * s;
    correction = s * mul_add(z, mul_add(z, polynomial(z, C::atanh), C::two_thirds[0]), -f);
  }
  return mul_add(exponent, C::ln2[0], f + mul_add(exponent, C::ln2[1], correction));
}

/// `logarithm` where x is positive and finite, and otherwise what log(x) is.
template <class T>
Vec<T> with_log_limits(Vec<T> x, Vec<T> logarithm) {
  const auto limit = [&] {
    return select(x == 0, -infinity<T>, select(x < 0, not_a_number<T>, x));
  };
  return select_rarely(!(x > 0 && x < infinity<T>), limit, logarithm);
}

template <class T>
Vec<T> log(Vec<T> x) {
  const auto [mantissa, exponent] = decompose(x);
  return with_log_limits(x, log_of_parts(mantissa - 1, exponent));
}

template <class T>
Vec<T> log1p(Vec<T> x) {
  const Vec<T> sum = 1 + x;
  const Vec<T> exponent = decompose_normal(sum).exponent;
  // The mantissa of 1 + x, less 1, taken from x itself since the sum has lost its low bits.
  const Vec<T> f = scale(x, -exponent) + (power_of_two(-at_most(exponent, 60)) - 1);
  return with_log_limits(sum, copysign(log_of_parts(f, exponent), x));
}

/// log(1 + e^x)
template <class T>
Vec<T> softplus(Vec<T> x) {
  const Vec<T> e = decay(x);
  const Mask<T> halve = e > std::numbers::sqrt2 - 1;
  return at_least(x, 0) +
         log_of_parts(select(halve, mul_add(e, 0.5, -0.5), e), select(halve, 1, 0));
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
