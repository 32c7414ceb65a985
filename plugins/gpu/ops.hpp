#pragma once

// The standard general ops, in terms of one device's kernels. Their owners have already checked the
// arguments and allocated the results. Where there is no `backward`, the op's own is portable.
//
// K has the device's name as `device`, the `dtypes` that it computes in, `reduces_any_strides`, a
// `Placer` as scatter_rules.hpp describes it, and the functions reduce_axes, write_prod_gradient,
// softmax_rows, contract, copy_triangle, read_windows and write_window.

#include <limits>
#include <tl/kernel.hpp>

#include "../linalg/pairing.hpp"
#include "../reduce/plan.hpp"
#include "reduction.hpp"
#include "windows.hpp"

namespace gpu {

using tl::OpContext;
using tl::Outputs;
using tl::Tensor;
using tl::Tensors;

template <class K>
constexpr tl::KernelInfo on_dense(const char* op, tl::DTypes dtypes) {
  return {op, K::device, tl::DTypes(dtypes.bits & K::dtypes.bits)};
}
template <class K>
constexpr tl::KernelInfo on_strided(const char* op, tl::DTypes dtypes = tl::dtypes::all) {
  return {op, K::device, on_dense<K>(op, dtypes).dtypes, /*takes_strides=*/true};
}

// ---- Reductions ----

template <class K>
constexpr tl::KernelInfo reducing(const char* op, tl::DTypes dtypes) {
  return K::reduces_any_strides ? on_strided<K>(op, dtypes) : on_dense<K>(op, dtypes);
}

template <class K, Reduction How>
struct Reducing {
  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    if (in[0].numel() == 0) {
      if (out[0].numel() == 0) return;
      return out[0].fill(How == Reduction::mean   ? std::numeric_limits<double>::quiet_NaN()
                         : How == Reduction::prod ? 1
                                                  : 0);
    }
    const auto plan = How == Reduction::argmax ? reduce::argmax_plan : reduce::plan;
    K::reduce_axes(How, out[0], in[0], plan(in[0], context).reduced);
  }
};

template <class K>
struct Sum : Reducing<K, Reduction::sum> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.sum", tl::dtypes::numbers);
};

template <class K>
struct Mean : Reducing<K, Reduction::mean> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.mean", tl::dtypes::inexact);
};

template <class K>
struct SumSquares : Reducing<K, Reduction::sum_squares> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.sum_squares", tl::dtypes::numbers);
};

template <class K>
struct Max : Reducing<K, Reduction::max> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.max", tl::dtypes::ordered);
};

template <class K>
struct Min : Reducing<K, Reduction::min> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.min", tl::dtypes::ordered);
};

template <class K>
struct Argmax : Reducing<K, Reduction::argmax> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.argmax", tl::dtypes::ordered);
};

template <class K>
struct Prod : Reducing<K, Reduction::prod> {
  static constexpr tl::KernelInfo info = reducing<K>("reduce.prod", tl::dtypes::numbers);

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    if (gradient.numel() == 0) return {gradient};
    K::write_prod_gradient(gradient, in[0], upstream[0], reduce::plan(in[0], context));
    return {gradient};
  }
};

// ---- Softmax ----

template <class K, bool Log>
struct SoftmaxKernel {
  static constexpr tl::KernelInfo info =
      on_strided<K>(Log ? "activations.log_softmax" : "activations.softmax", tl::dtypes::floats);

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
    K::softmax_rows(dense, rows, Log, upstream);
    if (!target.is_contiguous()) target.copy_from(dense);
  }
};

// ---- Products and triangles ----

template <class K, bool Batched>
struct MatmulKernel {
  static constexpr tl::KernelInfo info = on_strided<K>(Batched ? "linalg.bmm" : "linalg.matmul");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    K::contract(out[0], in, linalg::pair_as_matmul(in[0].shape(), in[1].shape()));
  }
};

template <class K>
struct DotGeneral {
  static constexpr tl::KernelInfo info = on_strided<K>("linalg.dot_general");

  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    K::contract(out[0], in, linalg::pair_as_dot_general(in[0].shape(), in[1].shape(), context));
  }
};

template <class K, bool Lower>
struct TriangleKernel {
  static constexpr tl::KernelInfo info =
      on_dense<K>(Lower ? "shape.tril" : "shape.triu", tl::dtypes::all);

  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    K::copy_triangle(out[0], in[0], context.attribute<std::int64_t>("k"), Lower);
  }
};

// ---- Indexing ----

template <class K, auto WindowsOf, Starts Rule>
struct Gathering {
  static void forward(const Tensors& in, Outputs& out, OpContext& context) {
    K::read_windows(in[0], in[1], WindowsOf(in[0], in[1], context), Rule, out[0]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const tl::MutableTensor gradient(tl::zeros_like(in[0]));
    typename K::Placer(in, WindowsOf(in[0], in[1], context), Rule)
        .combine(indexing::Combine::add, gradient, upstream[0].contiguous());
    return {gradient, {}};
  }
};

template <class K>
struct Gather : Gathering<K, indexing::gather_windows, Starts::clamped> {
  static constexpr tl::KernelInfo info = on_strided<K>("indexing.gather");
};

template <class K>
struct Take : Gathering<K, indexing::take_windows, Starts::wrapped> {
  static constexpr tl::KernelInfo info = on_strided<K>("indexing.take");
};

template <class K>
struct Scatter : indexing::ScatterRules<typename K::Placer> {
  static constexpr tl::KernelInfo info = on_strided<K>("indexing.scatter");
};

template <class K>
struct DynamicSlice {
  static constexpr tl::KernelInfo info = on_strided<K>("indexing.dynamic_slice");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    K::read_windows(in[0], in[1], indexing::slice_window(out[0].shape()), Starts::clamped, out[0]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in,
                          const OpContext& /*context*/) {
    const tl::MutableTensor gradient(tl::zeros_like(in[0]));
    K::write_window(gradient, in[1], upstream[0]);
    return {gradient, {}};
  }
};

template <class K>
struct DynamicUpdateSlice {
  static constexpr tl::KernelInfo info = on_strided<K>("indexing.dynamic_update_slice");

  static void forward(const Tensors& in, Outputs& out, OpContext& /*context*/) {
    out[0].copy_from(in[0]);
    K::write_window(out[0], in[2], in[1]);
  }

  static Tensors backward(const Tensors& upstream, const Tensors& in, const OpContext& context) {
    const Tensor& g = upstream[0];
    tl::MutableTensor for_x;
    tl::MutableTensor for_update;
    if (context.wants_gradient(0)) {
      for_x = tl::copy_as(g, g.dtype());
      K::write_window(for_x, in[2], tl::zeros_like(in[1]));
    }
    if (context.wants_gradient(1)) {
      for_update = tl::empty_like(in[1]);
      K::read_windows(g, in[2], indexing::slice_window(in[1].shape()), Starts::clamped, for_update);
    }
    return {for_x, for_update, {}};
  }
};

template <class K>
using StandardKernels = tl::Parts<Sum<K>, Mean<K>, Prod<K>, Max<K>, Min<K>, SumSquares<K>,
                                  Argmax<K>, SoftmaxKernel<K, false>, SoftmaxKernel<K, true>,
                                  MatmulKernel<K, false>, MatmulKernel<K, true>, DotGeneral<K>,
                                  TriangleKernel<K, true>, TriangleKernel<K, false>, Gather<K>,
                                  Scatter<K>, DynamicSlice<K>, DynamicUpdateSlice<K>, Take<K>>;

}  // namespace gpu
