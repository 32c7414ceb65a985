#pragma once

#include <string>

#include "starts.hpp"

namespace indexing {

inline void require_starts(const tl::Tensor& starts, const tl::Tensor& x) {
  if (starts.shape() != tl::Shape{x.ndim()}) {
    tl::fail(tl::ErrorKind::shape,
             "starts must be a vector with one number for each axis of x, which is ", x.shape(),
             "; got shape ", starts.shape());
  }
}

/// A view of the window, moved the least that brings it wholly inside x.
inline tl::MutableTensor window_at(const tl::Tensor& x, const tl::Tensor& starts, tl::Dims sizes) {
  const tl::Tensor clamped = clamped_starts(x, starts, slice_window(sizes));
  const tl::Dims strides = x.strides();
  const std::int64_t offset = std::inner_product(strides.begin(), strides.end(),
                                                 clamped.data<std::int64_t>(), std::int64_t{0});
  return tl::MutableTensor(x.view(sizes, strides, offset));
}

struct DynamicSlice : tl::CustomOp {
  std::string name() const override { return "dynamic_slice"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary =
        "the slice of x with these sizes at the starts, which are clamped so that it fits";
    schema.dtypes = tl::dtypes::all;
    schema.inputs = {{.name = "x", .read_by_backward = false}, index_input("starts")};
    schema.attributes = {tl::AttributeSchema::required("sizes", tl::ValueType::integers)};
    schema.samples = {{.shapes = {{4, 5}, {2}}, .attributes = {{"sizes", {3, 2}}}}};
    schema.takes_strides = true;
  }

  tl::Shape infer_output_shape(const tl::Tensors& in, const tl::OpContext& context) const override {
    auto sizes = context.attribute<tl::Shape>("sizes");
    require_fit("sizes", sizes, in[0]);
    require_starts(in[1], in[0]);
    return sizes;
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    out[0].copy_from(window_at(in[0], in[1], out[0].shape()));
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& /*context*/) const override {
    const tl::Tensor gradient = tl::zeros_like(in[0]);
    window_at(gradient, in[1], upstream[0].shape()).copy_from(upstream[0]);
    return {gradient, {}};
  }
};

struct DynamicUpdateSlice : tl::CustomOp {
  std::string name() const override { return "dynamic_update_slice"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "x with the update written at the starts, which are clamped so that it fits";
    schema.dtypes = tl::dtypes::all;
    schema.inputs = {{.name = "x", .read_by_backward = false},
                     {.name = "update", .read_by_backward = false},
                     index_input("starts")};
    schema.samples = {{.shapes = {{4, 5}, {3, 1}, {2}}}};
    schema.takes_strides = true;
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& /*context*/) const override {
    require_fit("update", in[1].shape(), in[0]);
    require_starts(in[2], in[0]);
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    out[0].copy_from(in[0]);
    window_at(out[0], in[2], in[1].shape()).copy_from(in[1]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor& g = upstream[0];
    tl::Tensor for_x;
    if (context.wants_gradient(0)) {
      for_x = tl::copy_as(g, g.dtype());
      window_at(for_x, in[2], in[1].shape()).fill(0);
    }
    return {for_x, window_at(g, in[2], in[1].shape()), {}};
  }
};

}  // namespace indexing
