#pragma once

// What the views share, and those that keep every element.

#include <algorithm>
#include <string>
#include <tl/custom_op.hpp>

namespace shape {

inline tl::AttributeSchema required_list(const char* name) {
  return tl::AttributeSchema::required(name, tl::ValueType::integers);
}

inline tl::AttributeSchema optional_list(const char* name) {
  return tl::AttributeSchema::optional(name, tl::ValueType::integers);
}

/// An attribute with one number for each axis of x.
inline tl::Shape per_axis(const tl::OpContext& context, const char* name, const tl::Tensor& x) {
  auto list = context.attribute<tl::Shape>(name);
  if (std::ssize(list) != x.ndim()) {
    tl::fail(tl::ErrorKind::rank, name, " needs one number for each axis of x, which is ",
             x.shape(), "; got ", tl::Dims(list));
  }
  return list;
}

/// The same, where an empty list stands for `usual` on each.
inline tl::Shape per_axis(const tl::OpContext& context, const char* name, const tl::Tensor& x,
                          std::int64_t usual) {
  return context.attribute<tl::Shape>(name).empty() ? tl::Shape(x.ndim(), usual)
                                                    : per_axis(context, name, x);
}

class View : public tl::CustomGradientOp {
 public:
  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& context) const final {
    return {apply(in[0], context)};
  }

  /// Right for any view that shows no element twice.
  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor gradient = tl::zeros_like(in[0]);
    tl::MutableTensor(apply(gradient, context)).copy_from(upstream[0]);
    return {gradient};
  }

 protected:
  static void declare_view(tl::OpSchema& schema, std::string summary,
                           std::vector<tl::AttributeSchema> attributes) {
    schema.summary = std::move(summary);
    schema.form = tl::Form::view;
    schema.inputs[0].read_by_backward = false;
    schema.attributes = std::move(attributes);
  }

  virtual tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const = 0;
};

struct Transpose : View {
  std::string name() const override { return "transpose"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x with axis perm[i] as axis i, or with its axes in reverse",
                 {optional_list("perm")});
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    return tl::permuted_view(x, order(x, context));
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    tl::Shape inverse(in[0].ndim());
    for (std::int64_t i = 0; const std::int64_t axis : order(in[0], context)) inverse[axis] = i++;
    return {tl::permuted_view(upstream[0], inverse)};
  }

 private:
  static tl::Shape order(const tl::Tensor& x, const tl::OpContext& context) {
    if (context.has_attribute("perm")) {
      return tl::resolve_axis_list(per_axis(context, "perm", x), x.ndim());
    }
    const tl::Shape axes = tl::other_axes({}, x.ndim());
    return {axes.rbegin(), axes.rend()};
  }
};

struct Reverse : View {
  std::string name() const override { return "reverse"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x backwards along the axes, or along all", {optional_list("axes")});
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    const tl::Shape axes =
        context.has_attribute("axes")
            ? tl::resolve_axis_list(context.attribute<tl::Shape>("axes"), x.ndim())
            : tl::other_axes({}, x.ndim());
    tl::Shape strides = x.strides();
    std::int64_t last = 0;
    for (const std::int64_t axis : axes) {
      last += (x.shape()[axis] - 1) * strides[axis];
      strides[axis] = -strides[axis];
    }
    return x.view(x.shape(), strides, last);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& /*in*/,
                       const tl::OpContext& context) const override {
    return {apply(upstream[0], context)};
  }
};

struct BroadcastInDim : View {
  std::string name() const override { return "broadcast_in_dim"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x repeated to fill the shape, with its axis i as axis dims[i]",
                 {required_list("shape"), required_list("dims")});
    schema.samples = {{.shapes = {{3, 1}}, .attributes = {{"shape", {2, 4, 3}}, {"dims", {2, 0}}}}};
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    const auto shape = context.attribute<tl::Shape>("shape");
    tl::Shape strides(shape.size());
    for (std::size_t axis = 0; const std::int64_t place : places(x, context)) {
      const std::int64_t extent = x.shape()[axis];
      if (extent != 1 && extent != shape[place]) {
        tl::fail(tl::ErrorKind::shape, "axis ", axis, " of x, which is ", x.shape(),
                 ", does not broadcast to axis ", place, " of ", tl::Dims(shape));
      }
      strides[place] = extent == 1 ? 0 : x.strides()[axis];
      ++axis;
    }
    return x.view(shape, strides);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor& g = upstream[0];
    const tl::Shape dims = places(in[0], context);
    tl::Shape kept(g.ndim(), 1);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) kept[dims[axis]] = in[0].shape()[axis];
    const tl::MutableTensor sums = tl::empty_like(g, kept, g.dtype());
    sums.sum_from(g);
    return {tl::permuted_view(sums, dims)};
  }

 private:
  static tl::Shape places(const tl::Tensor& x, const tl::OpContext& context) {
    return tl::resolve_axis_list(per_axis(context, "dims", x),
                                 std::ssize(context.attribute<tl::Shape>("shape")));
  }
};

}  // namespace shape
