#pragma once

#include "tl/call.hpp"

namespace tl {

inline Tensor neg(const Tensor& x) { return call("unary.neg", {x}); }
inline Tensor abs(const Tensor& x) { return call("unary.abs", {x}); }
inline Tensor sign(const Tensor& x) { return call("unary.sign", {x}); }
inline Tensor reciprocal(const Tensor& x) { return call("unary.reciprocal", {x}); }
inline Tensor sqrt(const Tensor& x) { return call("unary.sqrt", {x}); }
inline Tensor exp(const Tensor& x) { return call("unary.exp", {x}); }
inline Tensor expm1(const Tensor& x) { return call("unary.expm1", {x}); }
inline Tensor log(const Tensor& x) { return call("unary.log", {x}); }
inline Tensor log1p(const Tensor& x) { return call("unary.log1p", {x}); }
inline Tensor sin(const Tensor& x) { return call("unary.sin", {x}); }
inline Tensor cos(const Tensor& x) { return call("unary.cos", {x}); }
inline Tensor erf(const Tensor& x) { return call("unary.erf", {x}); }
inline Tensor ceil(const Tensor& x) { return call("unary.ceil", {x}); }
inline Tensor floor(const Tensor& x) { return call("unary.floor", {x}); }
inline Tensor round(const Tensor& x) { return call("unary.round", {x}); }
inline Tensor conj(const Tensor& x) { return call("unary.conj", {x}); }
inline Tensor real(const Tensor& x) { return call("unary.real", {x}); }
inline Tensor imag(const Tensor& x) { return call("unary.imag", {x}); }
inline Tensor logical_not(const Tensor& x) { return call("unary.logical_not", {x}); }
inline Tensor isnan(const Tensor& x) { return call("unary.isnan", {x}); }
inline Tensor isfinite(const Tensor& x) { return call("unary.isfinite", {x}); }
inline Tensor detach(const Tensor& x) { return call("unary.detach", {x}); }
inline Tensor cast(const Tensor& x, DType to) { return call("unary.cast", {x}, {{"to", to}}); }
inline Tensor convert(const Tensor& x, DType to) {
  return call("unary.convert", {x}, {{"to", to}});
}

}  // namespace tl
