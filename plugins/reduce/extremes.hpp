#pragma once

#include <algorithm>
#include <functional>
#include <tl/ops.hpp>

#include "reduction.hpp"

namespace reduce {

/// What elements of T are compared as.
template <class T>
using Comparable = std::conditional_t<tl::HalfElement<T>, float,
                                      std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>>;

template <class Beats>
class Extreme : public Reduction {
 public:
  void declare(tl::OpSchema& schema) const override {
    declare_reduction(schema, "the " + name() + "imum over the axes, or over all; NaN if any is",
                      tl::dtypes::ordered);
    schema.backward_reads_outputs = true;
    schema.calls = {"binary", "unary"};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& context) const override {
    plan(in[0], context).require_elements();
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return;
    tl::visit<tl::dtypes::ordered>(in[0].dtype(), [&]<class T> {
      using A = Comparable<T>;
      const auto winner = [](A a, A b) {
        const A better = Beats()(a, b) ? a : b;
        return std::floating_point<A> && std::isnan(a) ? a : better;
      };
      run<T>(plan(in[0], context), in[0], out[0], converter<A, T>, winner, converter<T, A>);
    });
  }

  /// The winners share the gradient evenly.
  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor& x = in[0];
    const Plan axes = plan(x, context);
    const tl::DType wide = tl::compute_dtype(x.dtype());
    const tl::Tensor won =
        tl::logical_or(tl::equal(x, axes.spread(context.output())), tl::isnan(x));
    const tl::Axes same_axes = context.has_attribute("axes")
                                   ? tl::Axes(context.attribute<tl::Shape>("axes"))
                                   : tl::Axes(tl::all_axes);
    const tl::Tensor winners = tl::sum(tl::cast(won, wide), same_axes, axes.keepdims);
    const tl::Tensor share = tl::cast(tl::cast(upstream[0], wide) / winners, x.dtype());
    return {tl::where(won, axes.spread(share), 0)};
  }
};

struct Max : Extreme<std::greater<>> {
  std::string name() const override { return "max"; }
};

struct Min : Extreme<std::less<>> {
  std::string name() const override { return "min"; }
};

}  // namespace reduce
