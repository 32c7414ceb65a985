#pragma once

#include <cmath>
#include <numbers>

#include "tl/math/coefficients.hpp"
#include "tl/math/exponent.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

/// sin(x + Quarters * pi/2), for x of 0 or more.
template <int Quarters, class T>
Vec<T> turned_sine(Vec<T> x) {
  using C = Coefficients<T>;
  using L = Layout<T>;
  const Vec<T> turns = nearest_multiple(x, 2 / std::numbers::pi);
  Vec<T> r = mul_add(turns, -C::half_pi[0], x);
  r = mul_add(turns, -C::half_pi[1], r);
  r = mul_add(turns, -C::half_pi[2], r);
  r = mul_add(turns, -C::half_pi[3], r);

  const Vec<T> z = r * r;
  const Vec<T> sine = mul_add(r * z, polynomial(z, C::sin), r);
  const Vec<T> cosine = mul_add(z, mul_add(z, polynomial(z, C::cos), -0.5), 1);

  // Bit 0 of the quadrant swaps the two, and bit 1 flips the sign.
  const auto quadrant = L::bits(turns + (L::rounder + Quarters));
  const auto is_odd = hn::TestBit(quadrant, hn::Set(typename L::BitsTag(), 1));
  const Mask<T> swap{hn::RebindMask(typename Vec<T>::Tag(), is_odd)};
  const auto flip = hn::ShiftLeft<sizeof(T) * 8 - 1>(hn::ShiftRight<1>(quadrant));
  const Vec<T> result = L::from_bits(hn::Xor(L::bits(select(swap, cosine, sine)), flip));

  // Past this the products with pi/2's pieces are inexact. The C library has enough digits of pi.
  constexpr double largest = 1.5 * (1 << C::quadrant_bits);
  const auto exactly = [&] {
    return Vec<T>::each_lane([](T a) { return Quarters == 0 ? std::sin(a) : std::cos(a); }, x);
  };
  return select_rarely(x > largest, exactly, result);
}

template <class T>
Vec<T> sin(Vec<T> x) {
  const Vec<T> sign_bit(hn::Xor(x.raw, abs(x).raw));
  return Vec<T>(hn::Xor(turned_sine<0>(abs(x)).raw, sign_bit.raw));
}

template <class T>
Vec<T> cos(Vec<T> x) {
  return turned_sine<1>(abs(x));
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
