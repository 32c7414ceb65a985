#pragma once

#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/wide.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// |x|, up to where e^(-rate x^2) is zero.
template <RealNumber V>
V within_tail(V x, double rate) {
  return at_most(abs(x), Coefficients<typename V::Element>::tail_end * (rate == 1 ? 0.71 : 1));
}

/// e^(-rate x^2), for a rate of 1 or 1/2. Rounding x^2 would cost x^2 ULP, so its error is kept.
template <RealNumber V>
V gaussian(V x, double rate) {
  const V a = within_tail(x, rate);
  const auto [square, error] = exact_product(a * -rate, a);
  const V e = bounded_exp(square);
  return mul_add(e, error, e);
}

/// e^(a^2/2) times the standard normal distribution's tail beyond a.
template <RealNumber V>
V scaled_tail(V a) {
  using C = Coefficients<typename V::Element>;
  const V q = polynomial(a, C::tail_q);  // on both sides, so that its rounding errors cancel
  return q * C::tail_c[0] / mul_add(a, q, polynomial(a, C::tail_p));
}

template <RealNumber V>
V erfc(V x) {
  const V tail = gaussian(x, 1) * (2 * scaled_tail(within_tail(x, 1) * std::numbers::sqrt2));
  return select(x < 0, 2 - tail, tail);
}

template <Vector V>
V erf(V x) {
  using C = Coefficients<typename V::Element>;
  const V a = at_most(abs(x), C::erf_end);
  const V inner = mul_add(a, polynomial(a * a, C::erf), a);
  // Beside 1 only erfc's absolute error shows, so it needs no exponential.
  const V fourth_root = polynomial(a - 1, C::erfc_root);
  const V root = fourth_root * fourth_root;
  const V outer = mul_add(-root, root, 1);
  return copysign(select(a < 1, inner, outer), x);
}

template <RealNumber V>
V normal_pdf(V x) {
  return gaussian(x, 0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// The standard normal distribution function, accurate in its lower tail too.
template <RealNumber V>
V normal_cdf(V x) {
  const V tail = gaussian(x, 0.5) * scaled_tail(within_tail(x, 0.5));
  return select(x < 0, tail, 1 - tail);
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
