#pragma once

// Numbers of twice the precision, as unevaluated sums. They need -ffp-contract=off.

#include "tl/math/vec.hpp"

namespace tl::math {
inline namespace HWY_NAMESPACE {

template <class T>
struct Wide {
  Vec<T> high;
  Vec<T> low;
};

/// a + b with no error, if a is zero or its exponent is at least b's.
template <class T>
Wide<T> exact_sum(Vec<T> a, Vec<T> b) {
  const Vec<T> sum = a + b;
  return {sum, (a - sum) + b};
}

/// a * b with no error, away from overflow and underflow.
template <class T>
Wide<T> exact_product(Vec<T> a, Vec<T> b) {
  const Vec<T> product = a * b;
  if constexpr (has_fma) {
    return {product, mul_add(a, b, -product)};
  } else {
    // Dekker's method: the halves of two significands have exact products.
    const auto split = [](Vec<T> x) {
      const Vec<T> spread = x * ((1 << (std::numeric_limits<T>::digits + 1) / 2) + 1);
      const Vec<T> high = spread - (spread - x);
      return Wide<T>{high, x - high};
    };
    const auto [a1, a2] = split(a);
    const auto [b1, b2] = split(b);
    return {product, (((a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2};
  }
}

template <class T>
Wide<T> operator*(Wide<T> a, Wide<T> b) {
  const auto [high, low] = exact_product(a.high, b.high);
  return {high, mul_add(a.high, b.low, mul_add(a.low, b.high, low))};
}

/// The first must be zero or the larger.
template <class T>
Wide<T> operator+(Wide<T> a, Wide<T> b) {
  const auto [high, low] = exact_sum(a.high, b.high);
  return {high, low + (a.low + b.low)};
}

}  // namespace HWY_NAMESPACE
}  // namespace tl::math
