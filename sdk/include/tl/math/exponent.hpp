#pragma once

// Reading and changing the exponents of floats.

#include <limits>

#include "tl/math/vec.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

template <class T>
struct Layout {
  using Bits = hwy::MakeUnsigned<T>;
  using BitsTag = hn::ScalableTag<Bits>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  /// Adding this rounds a small number to an integer, and leaves that in the low bits.
  static constexpr T rounder = static_cast<T>(Bits{3} << (fraction_bits - 1));

  static auto bits(Vec<T> x) { return hn::BitCast(BitsTag(), x.raw); }
  static Vec<T> from_bits(hn::Vec<BitsTag> raw) {
    return Vec<T>(hn::BitCast(typename Vec<T>::Tag(), raw));
  }
};

/// The integer nearest to x * factor, which must be small.
template <class T>
Vec<T> nearest_multiple(Vec<T> x, double factor) {
  return mul_add(x, factor, Layout<T>::rounder) - Layout<T>::rounder;
}

/// 2^n, for an integer n within the exponents of normal numbers.
template <class T>
Vec<T> power_of_two(Vec<T> n) {
  using L = Layout<T>;
  return L::from_bits(hn::ShiftLeft<L::fraction_bits>(L::bits(n + (L::rounder + L::bias))));
}

/// x * 2^n, for an integer n of up to twice those exponents. It overflows and underflows properly.
template <class T>
Vec<T> scale(Vec<T> x, Vec<T> n) {
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  if constexpr (std::is_same_v<T, float>) {
    return Vec<T>({_mm512_maskz_scalef_ps(0xffff, x.raw.raw, n.raw.raw)});
  } else {
    return Vec<T>({_mm512_maskz_scalef_pd(0xff, x.raw.raw, n.raw.raw)});
  }
#else
  const Vec<T> half = nearest_multiple(n, 0.5);
  return x * power_of_two(half) * power_of_two(n - half);
#endif
}

template <class T>
struct Decomposed {
  Vec<T> mantissa;  ///< from sqrt(1/2) to sqrt(2)
  Vec<T> exponent;
};

/// For a positive normal x.
template <class T>
Decomposed<T> decompose_normal(Vec<T> x) {
  using L = Layout<T>;
  const auto start = L::bits(Vec<T>(0.7071067811865476));
  // Moving sqrt(1/2) onto 1 makes the exponent field step up exactly where the mantissa wraps.
  const auto moved = hn::Add(L::bits(x), hn::Sub(L::bits(Vec<T>(1)), start));
  const auto biased = hn::ShiftRight<L::fraction_bits>(moved);
  const auto fraction = hn::Sub(moved, hn::ShiftLeft<L::fraction_bits>(biased));
  return {L::from_bits(hn::Add(fraction, start)),
          L::from_bits(hn::Or(biased, L::bits(Vec<T>(L::rounder)))) - (L::rounder + L::bias)};
}

/// For any positive finite x.
template <class T>
Decomposed<T> decompose(Vec<T> x) {
  const Mask<T> subnormal = x < std::numeric_limits<T>::min();
  const auto [mantissa, exponent] = decompose_normal(x * select(subnormal, 0x1p60, 1));
  return {mantissa, exponent - select(subnormal, 60, 0)};
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
