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
template <class T>
Wide<T> wide_log(Vec<T> x) {
  using C = Coefficients<T>;
  const auto [mantissa, exponent] = decompose(x);
  const Vec<T> f = mantissa - 1;
  const Wide<T> divisor = exact_sum(Vec<T>(2), f);
  const Vec<T> inverse = 1 / divisor.high;
  const Vec<T> quotient = f * inverse;
  const Wide<T> back = exact_product(quotient, divisor.high);
  const Wide<T> s{quotient, (((f - back.high) - back.low) - quotient * divisor.low) * inverse};

  // log(1 + f) = 2 atanh(s) = 2s + s^3 (2/3 + ...)
  const Wide<T> z = s * s;
  const Wide<T> series = Wide<T>{C::two_thirds[0], C::two_thirds[1]} +
                         Wide<T>{z.high * polynomial(z.high, C::atanh), z.low * 0.4};
  const Wide<T> sum = Wide<T>{exponent * C::ln2[0], exponent * C::ln2[1]} +
                      (Wide<T>{2 * s.high, 2 * s.low} + z * s * series);
  return exact_sum(sum.high, sum.low);
}

/// Rounds once at the end, so that a power which the dtype can hold, like 3^2, comes out exactly.
template <class T>
Vec<T> wide_exp(Wide<T> x) {
  using C = Coefficients<T>;
  const Vec<T> high = clamp(x.high, -exp_limit<T>, exp_limit<T>);
  const Vec<T> n = nearest_multiple(high, std::numbers::log2e);
  const auto [r, r_low] = exact_sum(mul_add(n, -C::ln2[0], high),
                                    mul_add(n, -C::ln2[1], select(high == x.high, x.low, 0)));
  const auto [lead, lead_low] = exact_sum(Vec<T>(1), r);
  const Vec<T> rest = mul_add(r * r, polynomial(r, C::exp), mul_add(r_low, lead, lead_low));
  return scale(lead + rest, n);
}

/// x^y, with the special cases of C's pow.
template <class T>
Vec<T> any_power(Vec<T> x, Vec<T> y) {
  const Vec<T> a = abs(x);
  // A larger exponent overflows or underflows for every base but 1.
  const Vec<T> usual = wide_exp(wide_log(a) * Wide<T>{clamp(y, -0x1p70, 0x1p70), 0});
  const auto special = [&] {
    const Vec<T> limit = select((a == 0 && y < 0) || (a > 0 && y > 0), infinity<T>, 0);
    const Vec<T> magnitude = select(a > 0 && a < infinity<T>, usual, limit);
    const Mask<T> whole = floor(y) == y;
    const Mask<T> odd = whole && floor(y * 0.5) != y * 0.5;
    const Mask<T> undefined = (x < 0 && isfinite(x) && !whole) || isnan(x) || isnan(y);
    const Vec<T> result =
        select(undefined, not_a_number<T>, select(odd, copysign(magnitude, x), magnitude));
    return select(y == 0 || x == 1, 1, result);
  };
  return select_rarely(!(x > 0 && x < infinity<T>) || isnan(y), special, usual);
}

/// Most powers that programs ask for are squares.
template <class T>
Vec<T> power(Vec<T> x, Vec<T> y) {
  return select_rarely(!(y == 2), [&] { return any_power(x, y); }, x * x);
}

template <class T>
Vec<T> pow(Vec<T> x, std::type_identity_t<Vec<T>> y) {
  return power(x, y);
}

template <class Number, class T>
  requires std::is_arithmetic_v<Number>
Vec<T> pow(Number x, Vec<T> y) {
  return power(Vec<T>(x), y);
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
