#pragma once

#include <concepts>

#include "tl/ops/binary.hpp"
#include "tl/ops/unary.hpp"

namespace tl {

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
inline Tensor& operator%=(Tensor& a, Operand b) { return a = rem(a, b); }

}  // namespace tl
