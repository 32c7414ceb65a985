#pragma once

#include <cmath>
#include <complex>
#include <optional>

#include "tl/call.hpp"

namespace tl {

inline Tensor add(Operand a, Operand b) { return call("binary.add", {a, b}); }
inline Tensor sub(Operand a, Operand b) { return call("binary.sub", {a, b}); }
inline Tensor mul(Operand a, Operand b) { return call("binary.mul", {a, b}); }
inline Tensor div(Operand a, Operand b) { return call("binary.div", {a, b}); }
inline Tensor rem(Operand a, Operand b) { return call("binary.rem", {a, b}); }
inline Tensor pow(Operand a, Operand b) { return call("binary.pow", {a, b}); }
inline Tensor maximum(Operand a, Operand b) { return call("binary.maximum", {a, b}); }
inline Tensor minimum(Operand a, Operand b) { return call("binary.minimum", {a, b}); }
inline Tensor equal(Operand a, Operand b) { return call("binary.equal", {a, b}); }
inline Tensor not_equal(Operand a, Operand b) { return call("binary.not_equal", {a, b}); }
inline Tensor less(Operand a, Operand b) { return call("binary.less", {a, b}); }
inline Tensor less_equal(Operand a, Operand b) { return call("binary.less_equal", {a, b}); }
inline Tensor greater(Operand a, Operand b) { return call("binary.greater", {a, b}); }
inline Tensor greater_equal(Operand a, Operand b) { return call("binary.greater_equal", {a, b}); }
inline Tensor logical_and(Operand a, Operand b) { return call("binary.logical_and", {a, b}); }
inline Tensor logical_or(Operand a, Operand b) { return call("binary.logical_or", {a, b}); }
inline Tensor fma(Operand a, Operand b, Operand c) { return call("binary.fma", {a, b, c}); }
inline Tensor where(const Tensor& cond, Operand a, Operand b) {
  return call("binary.where", {cond, a, b});
}
/// Either bound may be std::nullopt.
inline Tensor clip(const Tensor& x, Operand lo, Operand hi = std::nullopt) {
  return call("binary.clip", {x, lo, hi});
}

/// `x * factor`. For an integer tensor the factor is first rounded, with halves to even.
inline Tensor scale_real(const Tensor& x, double factor) {
  if (!std::isfinite(factor)) {
    fail(ErrorKind::argument, "[scale_real] the factor must be finite, but is ", factor);
  }
  return mul(x, dtypes::integers.contains(x.dtype()) ? factor - std::remainder(factor, 1) : factor);
}

inline Tensor scale_complex(const Tensor& x, std::complex<double> factor) {
  if (!dtypes::complexes.contains(x.dtype())) {
    fail(ErrorKind::dtype, "[scale_complex] x must be complex, but is ", x.dtype(), "; cast it");
  }
  if (!std::isfinite(factor.real()) || !std::isfinite(factor.imag())) {
    fail(ErrorKind::argument, "[scale_complex] the factor must be finite");
  }
  return mul(x, factor);
}

}  // namespace tl
