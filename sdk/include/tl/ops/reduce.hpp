#pragma once

#include <optional>

#include "tl/call.hpp"
#include "tl/ops/axes.hpp"

namespace tl {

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
inline Tensor argmax(const Tensor& x, std::optional<Axis> axis = std::nullopt,
                     bool keepdims = false) {
  return call("reduce.argmax", {x},
              {{"axis", axis ? Value(axis->number) : Value(std::nullopt)}, {"keepdims", keepdims}});
}
/// With no axis, the running sums of the flattened tensor.
inline Tensor cumsum(const Tensor& x, std::optional<Axis> axis = std::nullopt) {
  return call("reduce.cumsum", {x}, {{"axis", axis ? Value(axis->number) : Value(std::nullopt)}});
}

}  // namespace tl
