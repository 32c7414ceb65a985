#pragma once

// The standard general ops, in terms of this plugin's kernels. Their owners have already checked
// the arguments and allocated the results. Where there is no `backward`, the op's own is portable.

#include <limits>
#include <tl/kernel.hpp>
#include <tl/ops/unary.hpp>

#include "../reduce/plan.hpp"
#include "copy.hpp"
#include "products.hpp"
#include "reduce.hpp"
#include "softmax.hpp"
#include "windows.hpp"

namespace tl_cuda {

using tl::OpContext;
using tl::Outputs;
using tl::Tensor;
using tl::Tensors;

constexpr tl::KernelInfo on_dense(const char* op, tl::DTypes dtypes) {
  return {op, "cuda", dtypes};
}
constexpr tl::KernelInfo on_strided(const char* op, tl::DTypes dtypes = tl::dtypes::all) {
  return {op, "cuda", dtypes, /*takes_strides=*/true};
}

// ---- Reductions ----

template <Reduction How>
struct Reducing {
  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    if (in[0].numel() == 0) {
      if (out[0].numel() == 0) return;
      return out[0].fill(How == Reduction::mean   ? std::numeric_limits<double>::quiet_NaN()
                         : How == Reduction::prod ? 1
                                                  : 0);
    }
    const auto plan = How == Reduction::argmax ? reduce::argmax_plan : reduce::plan;
    reduce_axes(How, out[0], in[0], plan(in[0], context).reduced);
  }
};

struct Sum : Reducing<Reduction::sum> {
  static constexpr tl::KernelInfo info = on_dense("reduce.sum", tl::dtypes::numbers);
};

struct Mean : Reducing<Reduction::mean> {
  static constexpr tl::KernelInfo info = on_dense("reduce.mean", tl::dtypes::inexact);
};

struct SumSquares : Reducing<Reduction::sum_squares> {
  static constexpr tl::KernelInfo info = on_dense("reduce.sum_squares", tl::dtypes::numbers);
};

struct Max : Reducing<Reduction::max> {
  static constexpr tl::KernelInfo info = on_dense("reduce.max", tl::dtypes::ordered);
};

struct Min : Reducing<Reduction::min> {
  static constexpr tl::KernelInfo info = on_dense("reduce.min", tl::dtypes::ordered);
};

struct Argmax : Reducing<Reduction::argmax> {
  static constexpr tl::KernelInfo info = on_dense("reduce.argmax", tl::dtypes::ordered);
};

struct Prod : Reducing<Reduction::prod> {
  static constexpr tl::KernelInfo info = on_dense("reduce.prod", tl::dtypes::numbers);

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    if (gradient.numel() == 0) return {gradient};
    const reduce::Plan axes = reduce::plan(in[0], context);
    const bool is_complex = tl::dtypes::complexes.contains(gradient.dtype());
    const tl::DType wide = is_complex ? tl::DType::complex128 : tl::DType::float64;
    const Tensor factors =
        tl::copy_as(reduced_axes_last(is_complex ? tl::conj(in[0]) : in[0], axes), wide);
    const Tensor others =
        products_of_others(factors.view({upstream[0].numel(), axes.count()}, {axes.count(), 1}),
                           tl::copy_as(upstream[0], wide));
    tl::MutableTensor(reduced_axes_last(gradient, axes))
        .copy_from(others.view(factors.shape(), factors.strides()));
    return {gradient};
  }
};

// ---- Softmax ----

template <bool Log>
struct SoftmaxKernel {
  static constexpr tl::KernelInfo info =
      on_strided(Log ? "activations.log_softmax" : "activations.softmax", tl::dtypes::floats);

  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    const Tensor rows = axis_last(in[0], context).contiguous();
    write_rows(out[0], rows, {}, context);
    if (context.requires_grad()) context.save_for_backward("rows", rows);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    write_rows(gradient, context.get_saved("rows"), axis_last(upstream[0], context).contiguous(),
               context);
    return {gradient};
  }

 private:
  static Tensor axis_last(const Tensor& x, const OpContext& context) {
    return tl::view_with_last_axis(x, context.attribute<std::int64_t>("axis"));
  }

  static void write_rows(const Tensor& result, const Tensor& rows, const Tensor& upstream,
                         const OpContext& context) {
    const tl::MutableTensor target(axis_last(result, context));
    const tl::MutableTensor dense = target.is_contiguous() ? target : tl::empty_like(rows);
    softmax_rows(dense, rows, Log, upstream);
    if (!target.is_contiguous()) target.copy_from(dense);
  }
};

// ---- Products and triangles ----

template <bool Batched>
struct MatmulKernel {
  static constexpr tl::KernelInfo info = on_strided(Batched ? "linalg.bmm" : "linalg.matmul");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    contract(out[0], in, linalg::pair_as_matmul(in[0].shape(), in[1].shape()));
  }
};

struct DotGeneral {
  static constexpr tl::KernelInfo info = on_strided("linalg.dot_general");

  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    contract(out[0], in, linalg::pair_as_dot_general(in[0].shape(), in[1].shape(), context));
  }
};

template <bool Lower>
struct TriangleKernel {
  static constexpr tl::KernelInfo info =
      on_dense(Lower ? "shape.tril" : "shape.triu", tl::dtypes::all);

  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    copy_triangle(out[0], in[0], context.attribute<std::int64_t>("k"), Lower);
  }
};

// ---- Indexing ----

template <auto WindowsOf, Starts Rule>
struct Gathering {
  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    read_windows(in[0], in[1], WindowsOf(in[0], in[1], context), Rule, out[0]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const tl::MutableTensor gradient(tl::zeros_like(in[0]));
    SortedPlacer(in, WindowsOf(in[0], in[1], context), Rule)
        .combine(indexing::Combine::add, gradient, upstream[0].contiguous());
    return {gradient, {}};
  }
};

struct Gather : Gathering<indexing::gather_windows, Starts::clamped> {
  static constexpr tl::KernelInfo info = on_strided("indexing.gather");
};

struct Take : Gathering<indexing::take_windows, Starts::wrapped> {
  static constexpr tl::KernelInfo info = on_strided("indexing.take");
};

struct Scatter : indexing::ScatterRules<SortedPlacer> {
  static constexpr tl::KernelInfo info = on_strided("indexing.scatter");
};

struct DynamicSlice {
  static constexpr tl::KernelInfo info = on_strided("indexing.dynamic_slice");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    read_windows(in[0], in[1], indexing::slice_window(out[0].shape()), Starts::clamped, out[0]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in,
                          const OpContext& /*context*/) {
    const tl::MutableTensor gradient(tl::zeros_like(in[0]));
    write_window(gradient, in[1], upstream[0]);
    return {gradient, {}};
  }
};

struct DynamicUpdateSlice {
  static constexpr tl::KernelInfo info = on_strided("indexing.dynamic_update_slice");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    out[0].copy_from(in[0]);
    write_window(out[0], in[2], in[1]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const Tensor& g = upstream[0];
    tl::MutableTensor for_x;
    tl::MutableTensor for_update;
    if (context.wants_gradient(0)) {
      for_x = tl::copy_as(g, g.dtype());
      write_window(for_x, in[2], tl::zeros_like(in[1]));
    }
    if (context.wants_gradient(1)) {
      for_update = tl::empty_like(in[1]);
      read_windows(g, in[2], indexing::slice_window(in[1].shape()), Starts::clamped, for_update);
    }
    return {for_x, for_update, {}};
  }
};

}  // namespace tl_cuda
