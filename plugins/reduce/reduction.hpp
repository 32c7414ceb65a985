#pragma once

// What the reductions share: their attributes, and the way to the pairwise engine.

#include <cstdint>
#include <string>
#include <tl/custom_op.hpp>
#include <tl/reduction.hpp>
#include <vector>

#include "plan.hpp"

namespace reduce {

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
    schema.samples = {{.shapes = {{2, 3, 4}}, .attributes = {{"axes", {0, 2}}}},
                      {.shapes = {{3, 4}}, .attributes = {{"axes", 0}}}};
    schema.portable_backward = true;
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
