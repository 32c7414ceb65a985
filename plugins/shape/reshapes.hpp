#pragma once

// The views that keep the elements' order.

#include <optional>

#include "views.hpp"

namespace shape {

/// None if an axis of the new shape spans axes of x that are not evenly spaced together.
inline std::optional<tl::Shape> strides_for(const tl::Tensor& x, tl::Dims shape) {
  tl::Shape strides(shape.size());
  if (x.numel() == 0) return strides;
  std::size_t source = x.shape().size();
  std::int64_t unspent = 1;  // evenly spaced elements of x that no new axis has taken yet
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (unspent % shape[axis] != 0) {
      if (x.shape()[--source] == 1) continue;
      if (unspent == 1) step = x.strides()[source];
      if (x.strides()[source] != step * unspent) return std::nullopt;
      unspent *= x.shape()[source];
    }
    strides[axis] = step;
    step *= shape[axis];
    unspent /= shape[axis];
  }
  return strides;
}

/// For a shape with as many elements as x.
inline tl::Tensor reshaped(const tl::Tensor& x, tl::Dims shape) {
  const auto strides = strides_for(x, shape);
  return strides ? x.view(shape, *strides) : reshaped(x.contiguous(), shape);
}

class Reshaping : public View {
 public:
  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& /*context*/) const final {
    return {reshaped(upstream[0], in[0].shape())};
  }
};

struct Reshape : Reshaping {
  std::string name() const override { return "reshape"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x's elements in another shape, of which one extent may be -1",
                 {required_list("shape")});
    schema.samples = {{.shapes = {{3, 4}}, .attributes = {{"shape", {2, -1}}}}};
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    auto shape = context.attribute<tl::Shape>("shape");
    const auto refuse = [&](const auto&... reason) {
      tl::fail(tl::ErrorKind::shape, "cannot give x, which is ", x.shape(), ", the shape ",
               tl::Dims(shape), ": ", reason...);
    };
    const auto unknown = std::find(shape.begin(), shape.end(), -1);
    std::int64_t count = 1;
    for (auto extent = shape.begin(); extent != shape.end(); ++extent) {
      if (extent == unknown) continue;
      if (*extent < 0)
        refuse(*extent == -1 ? "only one extent may be -1" : "an extent is negative");
      if (__builtin_mul_overflow(count, *extent, &count)) refuse("its size overflows");
    }
    if (unknown == shape.end()) {
      if (count != x.numel()) refuse("x has ", x.numel(), " elements, not ", count);
    } else {
      if (count == 0) refuse("beside an extent of 0, -1 could be anything");
      if (x.numel() % count != 0) refuse(count, " does not divide its ", x.numel(), " elements");
      *unknown = x.numel() / count;
    }
    return reshaped(x, shape);
  }
};

struct Squeeze : Reshaping {
  std::string name() const override { return "squeeze"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x without these axes of extent 1, or without all such",
                 {optional_list("axes")});
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    if (!context.has_attribute("axes")) {
      tl::Shape shape = x.shape();
      std::erase(shape, 1);
      return reshaped(x, shape);
    }
    const auto axes = context.attribute<tl::Shape>("axes");
    for (const std::int64_t axis : axes) {
      if (x.shape(axis) != 1) {
        tl::fail(tl::ErrorKind::shape, "axis ", axis, " must have extent 1, but x is ", x.shape());
      }
    }
    return tl::permuted_view(x, tl::other_axes(axes, x.ndim()));
  }
};

struct Unsqueeze : Reshaping {
  std::string name() const override { return "unsqueeze"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x with new axes of extent 1, numbered as in the result",
                 {required_list("axes")});
    schema.samples = {{.shapes = {{3, 4}}, .attributes = {{"axes", {0, -1}}}}};
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    const auto axes = context.attribute<tl::Shape>("axes");
    tl::Shape shape(x.shape().size() + axes.size(), 1);
    for (std::size_t i = 0; const std::int64_t axis : tl::other_axes(axes, std::ssize(shape))) {
      shape[axis] = x.shape()[i++];
    }
    return reshaped(x, shape);
  }
};

}  // namespace shape
