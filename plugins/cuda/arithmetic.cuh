#pragma once

// The types in which the hand-written kernels sum, multiply and compare, as the CPU's do.

#include <type_traits>

#include "launch.cuh"

namespace tl_cuda {

/// Signed integers share the unsigned ones' sums and products.
inline constexpr tl::DTypes wrapping_kinds = tl::dtypes::unsigned_integers | tl::dtypes::inexact;

template <class T>
using Wide = std::conditional_t<
    ComplexType<T>, Complex<double>,
    std::conditional_t<IntegerType<T>,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>, double>>;

template <class T>
using Comparable = std::conditional_t<HalfType<T>, float, T>;

__device__ inline Complex<double> operator+(Complex<double> a, Complex<double> b) {
  return {a.re + b.re, a.im + b.im};
}

__device__ inline Complex<double> operator*(Complex<double> a, Complex<double> b) {
  // Products start from 1, and 0 * inf would make a part NaN.
  if (a.re == 1 && a.im == 0) return b;
  if (b.re == 1 && b.im == 0) return a;
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

}  // namespace tl_cuda
