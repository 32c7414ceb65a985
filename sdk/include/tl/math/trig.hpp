#pragma once

#include <cmath>
#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// sin(x + Quarters * pi/2), for x of 0 or more and 0 or 1 quarters.
template <int Quarters, Vector V>
V turned_sine(V x) {
  using T = typename V::Element;
  using C = Coefficients<T>;
  // The nearest zero of the wave is at turns * pi. The lowest bit of `marked` tells if it falls
  // there.
  const V marked = Quarters == 0 ? mul_add(x, std::numbers::inv_pi, Layout<T>::rounder)
                                 : mul_add(x, std::numbers::inv_pi, 0.5) + Layout<T>::rounder;
  const V halves = marked - Layout<T>::rounder;
  const V turns = Quarters == 0 ? halves : halves - 0.5;
  V r = x;
  for (const T piece : C::pi) r = mul_add(turns, -piece, r);

  const V z = r * r;
  const V sine = mul_add(r * z, polynomial(z, C::sin), r);
  const auto flip = [](auto value, auto odd) {
    return value ^ hn::ShiftLeft<sizeof(T) * 8 - 1>(odd);
  };

  // Past this the products with pi's pieces are inexact. The C library has enough digits of pi.
  constexpr double largest = 1.5 * (1 << C::quadrant_bits);
  const auto exactly = [&] {
    return V::each_lane([](T a) { return Quarters == 0 ? std::sin(a) : std::cos(a); }, x);
  };
  return select_rarely(x > largest, exactly, on_bits(flip, sine, marked));
}

template <Vector V>
V sin(V x) {
  const auto with_sign = [](auto sine, auto a, auto magnitude) { return sine ^ a ^ magnitude; };
  return on_bits(with_sign, turned_sine<0>(abs(x)), x, abs(x));
}

template <Vector V>
V cos(V x) {
  return turned_sine<1>(abs(x));
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
