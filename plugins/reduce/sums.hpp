#pragma once

#include <functional>
#include <limits>
#include <tl/ops.hpp>

#include "reduction.hpp"

namespace reduce {

struct Sum : Reduction {
  std::string name() const override { return "sum"; }

  void declare(tl::OpSchema& schema) const override {
    declare_reduction(schema, "the sum over the axes, or over all", tl::dtypes::numbers);
    schema.builtin = tl::Builtin::sum;
    schema.inputs[0].read_by_backward = false;
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return out[0].fill(0);
    visit_wrapping(in[0].dtype(), [&]<class T> {
      using A = tl::Accumulator<T>;
      run<T>(plan(in[0], context), in[0], out[0], converter<A, T>, std::plus<A>(), converter<T, A>);
    });
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    return {plan(in[0], context).spread(upstream[0])};
  }
};

struct Mean : Reduction {
  std::string name() const override { return "mean"; }

  void declare(tl::OpSchema& schema) const override {
    declare_reduction(schema, "the mean over the axes, or over all", tl::dtypes::inexact);
    schema.builtin = tl::Builtin::mean;
    schema.inputs[0].read_by_backward = false;
    schema.calls = {"binary", "unary"};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return out[0].fill(std::numeric_limits<double>::quiet_NaN());
    const Plan axes = plan(in[0], context);
    tl::visit<tl::dtypes::inexact>(in[0].dtype(), [&]<class T> {
      using A = tl::Accumulator<T>;
      const auto divide = [count = static_cast<double>(axes.count())](A total) {
        return tl::convert_element<T>(total / count);
      };
      run<T>(axes, in[0], out[0], converter<A, T>, std::plus<A>(), divide);
    });
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const Plan axes = plan(in[0], context);
    const tl::Tensor& g = upstream[0];
    if (!tl::dtypes::halves.contains(g.dtype())) return {axes.spread(g / axes.count())};
    // The count itself need not fit a half type.
    return {axes.spread(tl::cast(tl::cast(g, tl::DType::float32) / axes.count(), g.dtype()))};
  }
};

struct SumSquares : Reduction {
  std::string name() const override { return "sum_squares"; }

  void declare(tl::OpSchema& schema) const override {
    declare_reduction(schema, "the sum of x * x over the axes, or over all", tl::dtypes::numbers);
    schema.calls = {"binary", "unary"};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return out[0].fill(0);
    visit_wrapping(in[0].dtype(), [&]<class T> {
      using A = tl::Accumulator<T>;
      const auto square = [](T x) { return converter<A, T>(x) * converter<A, T>(x); };
      run<T>(plan(in[0], context), in[0], out[0], square, std::plus<A>(), converter<T, A>);
    });
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor x = tl::dtypes::complexes.contains(in[0].dtype()) ? tl::conj(in[0]) : in[0];
    // Doubling the upstream gradient first would overflow a usual float16 loss scale.
    return {plan(x, context).spread(upstream[0]) * x * 2};
  }
};

}  // namespace reduce
