#pragma once

// The standard ops as typed functions. They work in a plugin as in an embedding program.

#include <concepts>
#include <optional>

#include "tl/call.hpp"

namespace tl {

// activations
inline Tensor relu(const Tensor& x) { return call("activations.relu", {x}); }
inline Tensor softplus(const Tensor& x) { return call("activations.softplus", {x}); }
inline Tensor swish(const Tensor& x) { return call("activations.swish", {x}); }
inline Tensor mish(const Tensor& x) { return call("activations.mish", {x}); }
inline Tensor gelu(const Tensor& x) { return call("activations.gelu", {x}); }
inline Tensor gelu_erf(const Tensor& x) { return call("activations.gelu_erf", {x}); }
inline Tensor hard_swish(const Tensor& x) { return call("activations.hard_swish", {x}); }
inline Tensor sigmoid(const Tensor& x) { return call("activations.sigmoid", {x}); }
inline Tensor tanh(const Tensor& x) { return call("activations.tanh", {x}); }
inline Tensor leaky_relu(const Tensor& x, double alpha = 0.01) {
  return call("activations.leaky_relu", {x}, {{"alpha", alpha}});
}
inline Tensor elu(const Tensor& x, double alpha = 1) {
  return call("activations.elu", {x}, {{"alpha", alpha}});
}
inline Tensor selu(const Tensor& x, double alpha = 1.6732632423543772,
                   double gamma = 1.0507009873554805) {
  return call("activations.selu", {x}, {{"alpha", alpha}, {"gamma", gamma}});
}
inline Tensor hard_sigmoid(const Tensor& x, double alpha = 1.0 / 6, double beta = 0.5) {
  return call("activations.hard_sigmoid", {x}, {{"alpha", alpha}, {"beta", beta}});
}

// unary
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

// binary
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

// reduce

/// The axes of a reduction: `1`, `{0, 2}`, `{}` for none, or `tl::all_axes`.
struct Axes {
  Axes(std::nullopt_t all) : value(all) {}
  Axes(std::int64_t axis) : value(Shape{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : value(axes) {}
  Axes(Shape axes) : value(std::move(axes)) {}
  Value value;
};
inline constexpr std::nullopt_t all_axes = std::nullopt;

namespace detail {
inline Tensor reduce(const char* op, const Tensor& x, const Axes& axes, bool keepdims) {
  return call(op, {x}, {{"axes", axes.value}, {"keepdims", keepdims}});
}
}  // namespace detail

inline Tensor sum(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.sum", x, axes, keepdims);
}
inline Tensor mean(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.mean", x, axes, keepdims);
}
inline Tensor prod(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.prod", x, axes, keepdims);
}
inline Tensor max(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.max", x, axes, keepdims);
}
inline Tensor min(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.min", x, axes, keepdims);
}
inline Tensor sum_squares(const Tensor& x, const Axes& axes = all_axes, bool keepdims = false) {
  return detail::reduce("reduce.sum_squares", x, axes, keepdims);
}
/// With no axis, the index into the flattened tensor.
inline Tensor argmax(const Tensor& x, std::optional<std::int64_t> axis = std::nullopt,
                     bool keepdims = false) {
  return call("reduce.argmax", {x},
              {{"axis", axis ? Value(*axis) : Value(std::nullopt)}, {"keepdims", keepdims}});
}

// operators

template <class T>
concept TensorOrNumber = std::derived_from<T, Tensor> || PlainNumber<T>;
template <class A, class B>
concept TensorOperands = (std::derived_from<A, Tensor> && TensorOrNumber<B>) ||
                         (std::derived_from<B, Tensor> && TensorOrNumber<A>);

inline Tensor operator-(const Tensor& x) { return neg(x); }
template <class A, TensorOperands<A> B>
Tensor operator+(const A& a, const B& b) {
  return add(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator-(const A& a, const B& b) {
  return sub(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator*(const A& a, const B& b) {
  return mul(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator/(const A& a, const B& b) {
  return div(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator%(const A& a, const B& b) {
  return rem(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator<(const A& a, const B& b) {
  return less(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator<=(const A& a, const B& b) {
  return less_equal(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator>(const A& a, const B& b) {
  return greater(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator>=(const A& a, const B& b) {
  return greater_equal(a, b);
}

// These rebind the handle; the tensor that it held is unchanged.
inline Tensor& operator+=(Tensor& a, Operand b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, Operand b) { return a = sub(a, b); }
inline Tensor& operator*=(Tensor& a, Operand b) { return a = mul(a, b); }
inline Tensor& operator/=(Tensor& a, Operand b) { return a = div(a, b); }

}  // namespace tl
