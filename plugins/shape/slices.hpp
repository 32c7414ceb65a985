#pragma once

// Evenly spaced elements, taken out of a tensor or set into a larger one.

#include <algorithm>

#include "views.hpp"

namespace shape {

/// Along one axis, `count` elements that are `step` apart.
struct Range {
  std::int64_t start;
  std::int64_t count;
  std::int64_t step;
};
using Ranges = std::vector<Range>;

inline tl::MutableTensor sliced(const tl::Tensor& x, const Ranges& ranges) {
  tl::Shape shape;
  tl::Shape strides;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; const auto& [start, count, step] : ranges) {
    const std::int64_t stride = x.strides()[axis++];
    shape.push_back(count);
    // A step that is never taken may be of any size.
    strides.push_back(count > 1 ? step * stride : stride);
    offset += count > 0 ? start * stride : 0;
  }
  return tl::MutableTensor(x.view(shape, strides, offset));
}

struct Slice : View {
  std::string name() const override { return "slice"; }

  void declare(tl::OpSchema& schema) const override {
    declare_view(schema, "x[start:limit:stride] on each axis; the strides default to 1",
                 {required_list("starts"), required_list("limits"), {"strides", tl::Shape{}}});
    schema.samples = {
        {.shapes = {{4, 6}},
         .attributes = {{"starts", {1, 0}}, {"limits", {3, 5}}, {"strides", {1, 2}}}}};
  }

  tl::Tensor apply(const tl::Tensor& x, const tl::OpContext& context) const override {
    const tl::Shape starts = per_axis(context, "starts", x);
    const tl::Shape limits = per_axis(context, "limits", x);
    const tl::Shape strides = per_axis(context, "strides", x, 1);
    Ranges ranges;
    for (std::size_t axis = 0; axis < starts.size(); ++axis) {
      if (starts[axis] < 0 || starts[axis] > limits[axis] || limits[axis] > x.shape()[axis]) {
        tl::fail(tl::ErrorKind::shape, "needs 0 <= start <= limit <= extent, but axis ", axis,
                 " has start ", starts[axis], " and limit ", limits[axis], ", and x is ",
                 x.shape());
      }
      if (strides[axis] < 1) {
        tl::fail(tl::ErrorKind::argument, "strides must be positive; got ", tl::Dims(strides),
                 "; to go backwards, use reverse");
      }
      ranges.push_back(
          {starts[axis], tl::divide_up(limits[axis] - starts[axis], strides[axis]), strides[axis]});
    }
    return sliced(x, ranges);
  }
};

struct Pad : tl::CustomGradientOp {
  std::string name() const override { return "pad"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary =
        "x with the value before, after and between its elements; a negative end crops";
    schema.inputs = {
        {.name = "x", .read_by_backward = false},
        {.name = "value", .optional = true, .default_value = 0, .read_by_backward = false}};
    schema.attributes = {required_list("low"), required_list("high"), {"interior", tl::Shape{}}};
    schema.samples = {{.shapes = {{3, 4}, {}},
                       .attributes = {{"low", {-1, 2}}, {"high", {1, -1}}, {"interior", {0, 1}}}}};
  }

  tl::Tensors compose(const tl::Tensors& in, tl::OpContext& context) const override {
    if (in[1].ndim() != 0) {
      tl::fail(tl::ErrorKind::rank, "value must be one number, of rank 0, but is ", in[1].shape());
    }
    const Layout layout = lay_out(in[0], context);
    const tl::MutableTensor result = tl::empty_like(in[0], layout.shape, in[0].dtype());
    result.copy_from(in[1]);
    sliced(result, layout.places).copy_from(sliced(in[0], layout.kept));
    return {result};
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const Layout layout = lay_out(in[0], context);
    const tl::Tensor& g = upstream[0];
    tl::Tensors gradients(2);
    if (context.wants_gradient(0)) {
      gradients[0] = sliced(g, layout.places);
      if (gradients[0].shape() != in[0].shape()) {
        const tl::Tensor of_kept = std::exchange(gradients[0], tl::zeros_like(in[0]));
        sliced(gradients[0], layout.kept).copy_from(of_kept);
      }
    }
    if (context.wants_gradient(1)) {
      // Taking x's share from the whole sum would cancel digits.
      const tl::Tensor of_padding = tl::copy_as(g, g.dtype());
      sliced(of_padding, layout.places).fill(0);
      gradients[1] = tl::empty_like(in[1]);
      tl::MutableTensor(gradients[1]).sum_from(of_padding);
    }
    return gradients;
  }

 private:
  struct Layout {
    tl::Shape shape;
    Ranges kept;    // the elements of x that are not cropped
    Ranges places;  // where they are in the result
  };

  static Layout lay_out(const tl::Tensor& x, const tl::OpContext& context) {
    constexpr std::int64_t most = std::int64_t{1} << 60;
    const tl::Shape lows = per_axis(context, "low", x);
    const tl::Shape highs = per_axis(context, "high", x);
    const tl::Shape gaps = per_axis(context, "interior", x, 0);
    Layout layout;
    for (std::size_t axis = 0; axis < lows.size(); ++axis) {
      const auto [count, low, high, gap] =
          std::tuple(x.shape()[axis], lows[axis], highs[axis], gaps[axis]);
      if (gap < 0)
        tl::fail(tl::ErrorKind::argument, "interior must not be negative; got ", tl::Dims(gaps));
      if (std::min(low, high) < -most || std::max(low, high) > most || gap > most / (count + 1)) {
        tl::fail(tl::ErrorKind::shape, "the padding of axis ", axis, " is too large");
      }
      const std::int64_t extent = low + count + std::max<std::int64_t>(count - 1, 0) * gap + high;
      if (extent < 0) {
        tl::fail(tl::ErrorKind::shape, "axis ", axis, " would have extent ", extent, ": x is ",
                 x.shape(), ", low ", tl::Dims(lows), " and high ", tl::Dims(highs));
      }
      const auto before = [count = count, low = low, step = gap + 1](std::int64_t position) {
        return std::min(count, tl::divide_up(std::max<std::int64_t>(position - low, 0), step));
      };
      const std::int64_t kept = before(extent) - before(0);
      layout.shape.push_back(extent);
      layout.kept.push_back({before(0), kept, 1});
      layout.places.push_back({low + before(0) * (gap + 1), kept, gap + 1});
    }
    return layout;
  }
};

}  // namespace shape
