#pragma once

#include "tl/call.hpp"
#include "tl/ops/axes.hpp"

namespace tl {

inline Tensor reshape(const Tensor& x, const Shape& shape) {
  return call("shape.reshape", {x}, {{"shape", shape}});
}
/// With no permutation, the axes in reverse.
inline Tensor transpose(const Tensor& x, const Axes& perm = all_axes) {
  return call("shape.transpose", {x}, {{"perm", perm.value}});
}
inline Tensor squeeze(const Tensor& x, const Axes& axes = all_axes) {
  return call("shape.squeeze", {x}, {{"axes", axes.value}});
}
inline Tensor unsqueeze(const Tensor& x, const Axes& axes) {
  return call("shape.unsqueeze", {x}, {{"axes", axes.value}});
}
inline Tensor reverse(const Tensor& x, const Axes& axes = all_axes) {
  return call("shape.reverse", {x}, {{"axes", axes.value}});
}
inline Tensor broadcast_in_dim(const Tensor& x, const Shape& shape, const Shape& dims) {
  return call("shape.broadcast_in_dim", {x}, {{"shape", shape}, {"dims", dims}});
}
inline Tensor concatenate(const Tensors& parts, Axis axis = 0) {
  return call("shape.concatenate", parts, {{"axis", axis.number}});
}
inline Tensor stack(const Tensors& parts, Axis axis = 0) {
  return call("shape.stack", parts, {{"axis", axis.number}});
}
inline Tensor tril(const Tensor& x, std::int64_t k = 0) {
  return call("shape.tril", {x}, {{"k", k}});
}
inline Tensor triu(const Tensor& x, std::int64_t k = 0) {
  return call("shape.triu", {x}, {{"k", k}});
}
inline Tensor extract_diag(const Tensor& x, Axis axis_a = 0, Axis axis_b = 1) {
  return call("shape.extract_diag", {x}, {{"axis_a", axis_a.number}, {"axis_b", axis_b.number}});
}
inline Tensor embed_diag(const Tensor& x, Axis axis_a = 0, Axis axis_b = 1) {
  return call("shape.embed_diag", {x}, {{"axis_a", axis_a.number}, {"axis_b", axis_b.number}});
}

/// One number for each axis.
struct SliceConfig {
  Shape starts{};
  Shape limits{};
  Shape strides{};  ///< empty for all 1
};

inline Tensor slice(const Tensor& x, const SliceConfig& config) {
  return call("shape.slice", {x},
              {{"starts", config.starts}, {"limits", config.limits}, {"strides", config.strides}});
}

/// For each axis, the padding before, after and between the elements. At an end it may be negative.
struct PadConfig {
  Shape low{};
  Shape high{};
  Shape interior{};  ///< empty for all 0
};

inline Tensor pad(const Tensor& x, const PadConfig& config, Operand value = std::nullopt) {
  return call("shape.pad", {x, value},
              {{"low", config.low}, {"high", config.high}, {"interior", config.interior}});
}

}  // namespace tl
