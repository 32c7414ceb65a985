#pragma once

// The complex functions that are made of others, and so can be traced.

#include "tl/math/complex.hpp"
#include "tl/math/kinds.hpp"

namespace tl::math {

template <ComplexNumber Z>
Z cosh(Z z) {
  return cos(Z(imag(z), -real(z)));
}

template <ComplexNumber Z>
Z decay(Z z) {
  return exp(select(real(z) >= 0, -z, z));
}

/// There 1 + e^-z cancels, so the functions below go through cosh. Far from it, cosh overflows.
template <ComplexNumber Z>
auto is_near_imaginary_axis(Z z) {
  return real(z) > -1 && real(z) < 1;
}

template <ComplexNumber Z>
Z sigmoid(Z z) {
  const Z e = decay(z);
  return select_rarely(
      is_near_imaginary_axis(z), [&] { return exp(z / 2) / (2 * cosh(z / 2)); },
      select(real(z) >= 0, Z(1), e) / (1 + e));
}

template <ComplexNumber Z>
Z tanh_slope(Z z) {
  const Z e = decay(z);
  const Z secant =
      select_rarely(is_near_imaginary_axis(z), [&] { return Z(1) / cosh(z); }, 2 * e / (1 + e * e));
  return secant * secant;
}

template <ComplexNumber Z>
Z sigmoid_slope(Z z) {
  return tanh_slope(z / 2) / 4;
}

template <ComplexNumber Z>
Z pow_slope_in_base(Z x, Z y, Z /*power*/) {
  return select(y == 0, Z(0), y * pow(x, y - 1));
}

template <ComplexNumber Z>
Z pow_slope_in_exponent(Z x, Z y, Z power) {
  return select(x == 0 && imag(y) == 0 && real(y) >= 0, Z(0), power * log(x));
}

}  // namespace tl::math
