#pragma once

// Numbers of twice the precision, as unevaluated sums. They need -ffp-contract=off.

#include "tl/math/vec.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

template <Vector V>
struct Wide {
  V high;
  V low;
};

/// a + b with no error, if a is zero or its exponent is at least b's.
template <Vector V>
Wide<V> exact_sum(V a, V b) {
  const V sum = a + b;
  return {sum, (a - sum) + b};
}

/// a * b with no error, away from overflow and underflow.
template <Vector V>
Wide<V> exact_product(V a, V b) {
  const V product = a * b;
  if constexpr (has_fma) {
    return {product, mul_add(a, b, -product)};
  } else {
    // Dekker's method: the halves of two significands have exact products.
    const auto split = [](V x) {
      const V spread = x * ((1 << (std::numeric_limits<typename V::Element>::digits + 1) / 2) + 1);
      const V high = spread - (spread - x);
      return Wide<V>{high, x - high};
    };
    const auto [a1, a2] = split(a);
    const auto [b1, b2] = split(b);
    return {product, (((a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2};
  }
}

template <Vector V>
Wide<V> operator*(Wide<V> a, Wide<V> b) {
  const auto [high, low] = exact_product(a.high, b.high);
  return {high, mul_add(a.high, b.low, mul_add(a.low, b.high, low))};
}

/// The first must be zero or the larger.
template <Vector V>
Wide<V> operator+(Wide<V> a, Wide<V> b) {
  const auto [high, low] = exact_sum(a.high, b.high);
  return {high, low + (a.low + b.low)};
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
