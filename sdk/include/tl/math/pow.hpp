#pragma once

#include <limits>
#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exp.hpp"
#include "tl/math/log.hpp"
#include "tl/math/wide.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// log(x) for a positive finite x, with the ten or so extra bits that e^(y log x) uses up.
template <Vector V>
Wide<V> wide_log(V x) {
  using C = Coefficients<typename V::Element>;
  const auto [mantissa, exponent] = decompose(x);
  const V f = mantissa - 1;
  const Wide<V> divisor = exact_sum(V(2), f);
  const V inverse = 1 / divisor.high;
  const V quotient = f * inverse;
  const Wide<V> back = exact_product(quotient, divisor.high);
  const Wide<V> s{quotient, (((f - back.high) - back.low) - quotient * divisor.low) * inverse};

  // log(1 + f) = 2 atanh(s) = 2s + s^3 (2/3 + ...)
  const Wide<V> z = s * s;
  const Wide<V> series = Wide<V>{C::two_thirds[0], C::two_thirds[1]} +
                         Wide<V>{z.high * polynomial(z.high, C::atanh), z.low * 0.4};
  const Wide<V> sum = Wide<V>{exponent * C::ln2[0], exponent * C::ln2[1]} +
                      (Wide<V>{2 * s.high, 2 * s.low} + z * s * series);
  return exact_sum(sum.high, sum.low);
}

/// Rounds once at the end, so that a power which the dtype can hold, like 3^2, comes out exactly.
template <Vector V>
V wide_exp(Wide<V> x) {
  using C = Coefficients<typename V::Element>;
  const V high = clamp(x.high, -exp_limit<V>, exp_limit<V>);
  const V n = nearest_multiple(high, std::numbers::log2e);
  const auto [r, r_low] = exact_sum(mul_add(n, -C::ln2[0], high),
                                    mul_add(n, -C::ln2[1], select(high == x.high, x.low, 0)));
  const auto [lead, lead_low] = exact_sum(V(1), r);
  const V rest = mul_add(r * r, polynomial(r, C::exp), mul_add(r_low, lead, lead_low));
  return scale(lead + rest, n);
}

/// x^y, with the special cases of C's pow.
template <Vector V>
V any_power(V x, V y) {
  const V a = abs(x);
  // A larger exponent overflows or underflows for every base but 1.
  const V usual = wide_exp(wide_log(a) * Wide<V>{clamp(y, -0x1p70, 0x1p70), 0});
  const auto special = [&] {
    const V limit = select((a == 0 && y < 0) || (a > 0 && y > 0), infinity<float>, 0);
    const V magnitude = select(a > 0 && a < infinity<float>, usual, limit);
    const auto whole = floor(y) == y;
    const auto odd = whole && floor(y * 0.5) != y * 0.5;
    const auto undefined = (x < 0 && isfinite(x) && !whole) || isnan(x) || isnan(y);
    const V result =
        select(undefined, not_a_number<float>, select(odd, copysign(magnitude, x), magnitude));
    return select(y == 0 || x == 1, 1, result);
  };
  return select_rarely(!(x > 0 && x < infinity<float>) || isnan(y), special, usual);
}

/// Most powers that programs ask for are squares.
template <Vector V>
V power(V x, V y) {
  return select_rarely(!(y == 2), [&] { return any_power(x, y); }, x * x);
}

template <Vector V>
V pow(V x, std::type_identity_t<V> y) {
  return power(x, y);
}

template <class Number, Vector V>
  requires std::is_arithmetic_v<Number>
V pow(Number x, V y) {
  return power(V(x), y);
}

template <RealNumber V>
auto is_normal(V x) {
  return abs(x) >= std::numeric_limits<typename V::Element>::min() && isfinite(x);
}

/// y x^(y-1), given p = x^y. Rounding y - 1 would cost up to log(x) ULP.
template <RealNumber V>
V pow_slope_in_base(V x, V y, V p) {
  const V ratio = p / x;
  const auto out_of_range = [&] {
    const V root = pow(abs(x), y * 0.5);
    const V in_halves = root / x * y * select(isnan(p), p, copysign(root, p));
    const V reordered = select(is_normal(p), p * y / x, in_halves);
    return select(y == 0, 0, select(x != 0 && isfinite(x), reordered, y * pow(x, y - 1)));
  };
  return select_rarely(!(is_normal(p) && is_normal(ratio)), out_of_range, ratio * y);
}

/// x^y log(x), given p = x^y. At x = 0 it is 0, unless y is negative.
template <RealNumber V>
V pow_slope_in_exponent(V x, V y, V p) {
  const V logarithm = log(x);
  const auto out_of_range = [&] {
    const V root = pow(x, y * 0.5);
    return select(x == 0 && y >= 0, 0, root * logarithm * root);
  };
  return select_rarely(!is_normal(p) || x == 0, out_of_range, p * logarithm);
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
