#pragma once

// A reduction's axes, read from its attributes. Device plugins read them this way too.

#include <algorithm>
#include <cstdint>
#include <tl/op_context.hpp>
#include <vector>

namespace reduce {

/// How one call divides its input's axes into the reduced and the kept.
struct Plan {
  tl::Shape shape;
  std::vector<bool> reduced;
  bool keepdims;

  /// The number of elements behind each result.
  std::int64_t count() const {
    std::int64_t product = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      product *= reduced[axis] ? shape[axis] : 1;
    return product;
  }

  tl::Shape output_shape() const {
    tl::Shape result;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!reduced[axis] || keepdims) result.push_back(reduced[axis] ? 1 : shape[axis]);
    }
    return result;
  }

  /// A view of something shaped like the output, repeated along the reduced axes.
  tl::Tensor spread(const tl::Tensor& result) const {
    tl::Shape strides;
    for (std::size_t axis = 0, source = 0; axis < shape.size(); ++axis) {
      strides.push_back(reduced[axis] ? 0 : result.strides()[source]);
      if (!reduced[axis] || keepdims) ++source;
    }
    return result.view(shape, strides);
  }

  void require_elements() const {
    if (count() == 0) {
      tl::fail(tl::ErrorKind::shape, "has no value over zero elements; the input is ",
               tl::Dims(shape));
    }
  }
};

inline Plan plan(const tl::Tensor& x, const tl::OpContext& context) {
  return {x.shape(),
          context.has_attribute("axes")
              ? tl::resolve_axes(context.attribute<tl::Shape>("axes"), x.ndim())
              : std::vector<bool>(x.shape().size(), true),
          context.attribute<bool>("keepdims")};
}

inline Plan argmax_plan(const tl::Tensor& x, const tl::OpContext& context) {
  return {x.shape(),
          context.has_attribute("axis")
              ? tl::resolve_axes({context.attribute<std::int64_t>("axis")}, x.ndim())
              : std::vector<bool>(x.shape().size(), true),
          context.attribute<bool>("keepdims")};
}

inline tl::Tensor reduced_axes_last(const tl::Tensor& x, const Plan& axes) {
  tl::Shape order = tl::other_axes({}, x.ndim());
  std::stable_partition(order.begin(), order.end(), [&](auto axis) { return !axes.reduced[axis]; });
  return tl::permuted_view(x, order);
}

}  // namespace reduce
