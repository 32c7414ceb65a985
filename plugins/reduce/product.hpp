#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "reduction.hpp"

namespace reduce {

struct Prod : Reduction {
  std::string name() const override { return "prod"; }

  void declare(tl::OpSchema& schema) const override {
    declare_reduction(schema, "the product over the axes, or over all", tl::dtypes::numbers);
    schema.portable_backward = false;
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (in[0].numel() == 0) return out[0].fill(1);
    visit_wrapping(in[0].dtype(), [&]<class T> {
      using A = tl::Accumulator<T>;
      run<T>(plan(in[0], context), in[0], out[0], converter<A, T>, std::multiplies<A>(),
             converter<T, A>);
    });
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const Plan axes = plan(in[0], context);
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    if (gradient.numel() == 0) return {gradient};

    const tl::Tensor rows = reduced_axes_last(in[0], axes).contiguous();
    const tl::MutableTensor row_gradients = tl::empty_like(rows);
    tl::visit<tl::dtypes::inexact>(rows.dtype(), [&]<class T> {
      const std::int64_t length = axes.count();
      const auto differentiate_rows = [&](std::int64_t begin, std::int64_t end) {
        std::vector<tl::Accumulator<T>> before(length);
        for (std::int64_t row = begin; row < end; ++row) {
          products_of_others<T>(rows.span<T>().subspan(row * length, length),
                                upstream[0].span<T>()[row], before,
                                row_gradients.mutable_span<T>().subspan(row * length, length));
        }
      };
      tl::parallel_for(rows.host(), upstream[0].numel(), 1 + tl::parallel_grain / length,
                       differentiate_rows);
    });
    tl::MutableTensor(reduced_axes_last(gradient, axes)).copy_from(row_gradients);
    return {gradient};
  }

 private:
  /// Multiplies what lies before each element by what lies after: dividing fails at a zero.
  template <class T, class A = tl::Accumulator<T>>
  static void products_of_others(std::span<const T> x, T upstream, std::vector<A>& before,
                                 std::span<T> gradient) {
    const auto factor = [](T value) {
      if constexpr (tl::ComplexElement<T>) value = std::conj(value);
      return converter<A, T>(value);
    };
    std::transform_exclusive_scan(x.begin(), x.end(), before.begin(), A{1}, std::multiplies<A>(),
                                  factor);
    A after{1};
    for (std::size_t i = x.size(); i-- > 0;) {
      gradient[i] = converter<T, A>(converter<A, T>(upstream) * (before[i] * after));
      after *= factor(x[i]);
    }
  }
};

}  // namespace reduce
