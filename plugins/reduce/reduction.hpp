#pragma once

// What the reductions share: their axes, their shapes, and the way to the pairwise engine.

#include <cstdint>
#include <string>
#include <tl/custom_op.hpp>
#include <tl/reduction.hpp>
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

class Reduction : public tl::CustomOp {
 public:
  tl::Shape infer_output_shape(const tl::Tensors& inputs,
                               const tl::OpContext& context) const override {
    return plan(inputs[0], context).output_shape();
  }

 protected:
  static void declare_reduction(tl::OpSchema& schema, std::string summary, tl::DTypes dtypes) {
    schema.summary = std::move(summary);
    schema.dtypes = dtypes;
    schema.attributes = {tl::AttributeSchema::optional("axes", tl::ValueType::integers),
                         {"keepdims", false}};
    schema.portable_backward = true;
  }

  static Plan plan(const tl::Tensor& x, const tl::OpContext& context) {
    return {x.shape(),
            context.has_attribute("axes")
                ? tl::resolve_axes(context.attribute<tl::Shape>("axes"), x.ndim())
                : std::vector<bool>(x.shape().size(), true),
            context.attribute<bool>("keepdims")};
  }

  template <class T>
  static void run(const Plan& plan, const tl::Tensor& x, const tl::MutableTensor& out, auto load,
                  auto combine, auto finish) {
    tl::reduce_axes(x.host(), static_cast<const T*>(x.bytes()), plan.shape, plan.reduced,
                    static_cast<T*>(out.mutable_bytes()), load, combine, finish);
  }

  /// Signed integers share the unsigned ones' code.
  static void visit_wrapping(tl::DType dtype, const auto& visitor) {
    tl::visit<tl::dtypes::unsigned_integers | tl::dtypes::inexact>(tl::wrapping_dtype(dtype),
                                                                   visitor);
  }
};

template <class To, class From>
inline constexpr auto converter = [](From value) { return tl::convert_element<To>(value); };

}  // namespace reduce
