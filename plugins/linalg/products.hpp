#pragma once

#include <string>
#include <tl/custom_op.hpp>

#include "pairing.hpp"
#include "tiles.hpp"

namespace linalg {

/// A product op says only how its axes pair up.
class ProductOp : public tl::CustomOp {
 public:
  tl::Shape infer_output_shape(const tl::Tensors& in, const tl::OpContext& context) const final {
    return contraction_of(in, pair_axes(in[0].shape(), in[1].shape(), context)).result_shape();
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const final {
    contract(contraction_of(in, pair_axes(in[0].shape(), in[1].shape(), context)), out[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const final {
    const auto [labels, batch_rank, conjugated] = pair_axes(in[0].shape(), in[1].shape(), context);
    tl::Tensors gradients(2);
    for (const auto& [side, other] : {std::pair{left, right}, {right, left}}) {
      if (!context.wants_gradient(side)) continue;
      // g times the conjugate of the other factor, and all that conjugated if this factor was.
      const bool conjugate_other = conjugated[side] == conjugated[other];
      gradients[side] =
          einsum({upstream[0], labels[result], conjugated[side]},
                 {in[other], labels[other], conjugate_other}, labels[side], in[side].shape());
    }
    return gradients;
  }

 protected:
  static void declare_product(tl::OpSchema& schema, std::string summary) {
    schema.summary = std::move(summary);
    schema.inputs = tl::unnamed_inputs(2);
    schema.dtypes = tl::dtypes::all;
    schema.takes_strides = true;
    schema.portable_backward = true;
  }

  /// Throws for shapes that the op cannot take.
  virtual Pairing pair_axes(tl::Dims a, tl::Dims b, const tl::OpContext& context) const = 0;
};

struct Matmul : ProductOp {
  std::string name() const override { return "matmul"; }

  void declare(tl::OpSchema& schema) const override {
    declare_product(schema, "a @ b as in NumPy: vectors, matrices, and batches that broadcast");
    schema.samples = {{.shapes = {{2, 1, 3, 4}, {2, 4, 5}}}};
  }

  Pairing pair_axes(tl::Dims a, tl::Dims b, const tl::OpContext& /*context*/) const override {
    return pair_as_matmul(a, b);
  }
};

struct Bmm : Matmul {
  std::string name() const override { return "bmm"; }

  void declare(tl::OpSchema& schema) const override {
    declare_product(schema, "the products of two equal batches of matrices, each of rank 3");
    schema.samples = {{.shapes = {{2, 3, 4}, {2, 4, 5}}}};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& /*context*/) const override {
    const bool is_rank_3 = in[0].ndim() == 3 && in[1].ndim() == 3;
    if (is_rank_3 && in[0].shape(0) == in[1].shape(0)) return;
    tl::fail(is_rank_3 ? tl::ErrorKind::shape : tl::ErrorKind::rank,
             is_rank_3 ? "batch sizes differ" : "both operands must have rank 3", ": a is ",
             in[0].shape(), ", b is ", in[1].shape(), "; matmul broadcasts");
  }
};

struct DotGeneral : ProductOp {
  std::string name() const override { return "dot_general"; }

  void declare(tl::OpSchema& schema) const override {
    declare_product(schema,
                    "a product summed over paired axes; the result's are batch, lhs's, rhs's");
    schema.inputs = {{.name = "lhs"}, {.name = "rhs"}};
    schema.attributes = {tl::AttributeSchema::required("lhs_contracting", tl::ValueType::integers),
                         tl::AttributeSchema::required("rhs_contracting", tl::ValueType::integers),
                         {"lhs_batch", tl::Shape{}},
                         {"rhs_batch", tl::Shape{}},
                         {"conj_lhs", false},
                         {"conj_rhs", false}};
    schema.samples = {
        {.shapes = {{4, 2, 3}, {5, 4, 2}},
         .attributes = {
             {"lhs_contracting", 0}, {"rhs_contracting", 1}, {"lhs_batch", 1}, {"rhs_batch", 2}}}};
  }

  Pairing pair_axes(tl::Dims a, tl::Dims b, const tl::OpContext& context) const override {
    return pair_as_dot_general(a, b, context);
  }
};

}  // namespace linalg
