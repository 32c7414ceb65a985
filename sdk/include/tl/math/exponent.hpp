#pragma once

// Reading and changing the exponents of floats.

#include <functional>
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
};

/// Applies a function of registers of unsigned integers to the bits of its operands.
template <class Function, Vector V, class... Others>
V on_bits(Function function, V x, Others... others) {
  const auto on_registers = [&](auto... raw) {
    const typename Layout<typename V::Element>::BitsTag bits;
    return hn::BitCast(typename V::Tag(), function(hn::BitCast(bits, raw)...));
  };
  return each_register<V>(on_registers, x, V(others)...);
}

/// The integer nearest to x * factor, which must be small.
template <Vector V>
V nearest_multiple(V x, double factor) {
  return mul_add(x, factor, Layout<typename V::Element>::rounder) -
         Layout<typename V::Element>::rounder;
}

/// 2^n, for an integer n within the exponents of normal numbers.
template <Vector V>
V power_of_two(V n) {
  using L = Layout<typename V::Element>;
  return on_bits([](auto bits) { return hn::ShiftLeft<L::fraction_bits>(bits); },
                 n + (L::rounder + L::bias));
}

/// x * 2^n, for an integer n of up to twice those exponents. It overflows and underflows properly.
template <Vector V>
V scale(V x, V n) {
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  const auto scale_register = [](auto a, auto b) -> typename V::Raw {
    if constexpr (std::is_same_v<typename V::Element, float>) {
      return {_mm512_maskz_scalef_ps(0xffff, a.raw, b.raw)};
    } else {
      return {_mm512_maskz_scalef_pd(0xff, a.raw, b.raw)};
    }
  };
  return each_register<V>(scale_register, x, n);
#else
  const V half = nearest_multiple(n, 0.5);
  return x * power_of_two(half) * power_of_two(n - half);
#endif
}

template <Vector V>
struct Decomposed {
  V mantissa;  ///< from sqrt(1/2) to sqrt(2)
  V exponent;
};

/// For a positive normal x.
template <Vector V>
Decomposed<V> decompose_normal(V x) {
  using L = Layout<typename V::Element>;
  constexpr double start = 0.7071067811865476;
  // Moving sqrt(1/2) onto 1 makes the exponent field step up exactly where the mantissa wraps.
  const V moved = on_bits([](auto a, auto one, auto b) { return a + (one - b); }, x, 1, start);
  const V biased = on_bits([](auto a) { return hn::ShiftRight<L::fraction_bits>(a); }, moved);
  const auto unwrap = [](auto a, auto field, auto b) {
    return a - hn::ShiftLeft<L::fraction_bits>(field) + b;
  };
  return {on_bits(unwrap, moved, biased, start),
          on_bits(std::bit_or(), biased, L::rounder) - (L::rounder + L::bias)};
}

/// For any positive finite x.
template <Vector V>
Decomposed<V> decompose(V x) {
  const auto subnormal = x < std::numeric_limits<typename V::Element>::min();
  const auto [mantissa, exponent] = decompose_normal(x * select(subnormal, 0x1p60, 1));
  return {mantissa, exponent - select(subnormal, 60, 0)};
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
