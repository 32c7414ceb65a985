#pragma once

#include <algorithm>
#include <array>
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

struct Argmax : tl::CustomOp {
  std::string name() const override { return "argmax"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "the index of the first maximum or NaN along the axis, or in flattened x";
    schema.dtypes = tl::dtypes::ordered;
    schema.attributes = {tl::AttributeSchema::optional("axis", tl::ValueType::integer),
                         {"keepdims", false}};
  }

  std::vector<tl::OutputType> infer_outputs(const tl::Tensors& in,
                                            const tl::OpContext& context) const override {
    const Plan axes = plan(in[0], context);
    axes.require_elements();
    return {{axes.output_shape(), tl::DType::int64}};
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return;
    const Plan axes = plan(in[0], context);
    const std::int64_t rows = axes.count();
    std::int64_t inner = 1;
    for (std::size_t axis = 0; axis < axes.shape.size(); ++axis) {
      inner = axes.reduced[axis] ? 1 : inner * axes.shape[axis];
    }
    const std::int64_t strips = (inner + strip_width - 1) / strip_width;
    std::int64_t* indices = out[0].mutable_span<std::int64_t>().data();
    tl::visit<tl::dtypes::ordered>(in[0].dtype(), [&]<class T> {
      const T* x = in[0].data<T>();
      const auto search_strips = [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t task = begin; task < end; ++task) {
          const std::int64_t outer = task / strips;
          const std::int64_t column = task % strips * strip_width;
          search(x + outer * rows * inner + column, rows, inner,
                 std::min(strip_width, inner - column), indices + outer * inner + column);
        }
      };
      tl::parallel_for(in[0].host(), out[0].numel() / inner * strips,
                       1 + tl::parallel_grain / (rows * std::min(inner, strip_width)),
                       search_strips);
    });
  }

 private:
  static constexpr std::int64_t strip_width = 256;

  static Plan plan(const tl::Tensor& x, const tl::OpContext& context) {
    return {x.shape(),
            context.has_attribute("axis")
                ? tl::resolve_axes({context.attribute<std::int64_t>("axis")}, x.ndim())
                : std::vector<bool>(x.shape().size(), true),
            context.attribute<bool>("keepdims")};
  }

  /// Searches `width` adjacent columns together, so that memory is read in order.
  template <class T, class A = Comparable<T>>
  static void search(const T* x, std::int64_t rows, std::int64_t stride, std::int64_t width,
                     std::int64_t* indices) {
    std::array<A, strip_width> best;
    std::transform(x, x + width, best.begin(), converter<A, T>);
    std::fill_n(indices, width, 0);
    for (std::int64_t row = 1; row < rows; ++row) {
      for (std::int64_t j = 0; j < width; ++j) {
        const A candidate = converter<A, T>(x[row * stride + j]);
        if (!(candidate <= best[j]) && !std::isnan(best[j])) {
          best[j] = candidate;
          indices[j] = row;
        }
      }
    }
  }
};

}  // namespace reduce
