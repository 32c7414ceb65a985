#pragma once

#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/wide.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// e^(-rate x^2), for a rate of 1 or 1/2. Rounding x^2 would cost x^2 ULP, so its error is kept.
template <RealNumber V>
V gaussian(V x, double rate) {
  const V a = at_most(abs(x), 40);
  const auto [square, error] = exact_product(a * -rate, a);
  const V e = decay(square);
  return mul_add(e, error, e);
}

/// e^(a^2) erfc(a), for a from 0 to where erfc underflows.
template <RealNumber V>
V scaled_erfc(V a) {
  a = at_most(a, Coefficients<typename V::Element>::erfc_end);
  const V inverse = 1 / (a + 3);
  return polynomial(mul_add(a + a, inverse, -1), Coefficients<typename V::Element>::erfc) * inverse;
}

template <RealNumber V>
V erfc(V x) {
  const V tail = gaussian(x, 1) * scaled_erfc(abs(x));
  return select(x < 0, 2 - tail, tail);
}

template <class T>
Vec<T> erf(Vec<T> x) {
  const Vec<T> a = at_most(abs(x), 6);  // erf(6) rounds to 1
  const Vec<T> square = a * a;
  const Vec<T> inner = mul_add(a, polynomial(square, Coefficients<T>::erf), a);
  const Vec<T> outer = mul_add(ExpParts<T>(-square).value(), -scaled_erfc(a), 1);
  return copysign(select(a < 1, inner, outer), x);
}

template <RealNumber V>
V normal_pdf(V x) {
  return gaussian(x, 0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// The standard normal distribution function, accurate in its lower tail too.
template <RealNumber V>
V normal_cdf(V x) {
  const V tail = gaussian(x, 0.5) * (0.5 * scaled_erfc(abs(x) * (std::numbers::sqrt2 / 2)));
  return select(x < 0, tail, 1 - tail);
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
