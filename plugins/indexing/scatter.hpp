#pragma once

#include <string>

#include "add_rows.hpp"
#include "combine.hpp"
#include "scatter_rules.hpp"

namespace indexing {

class CpuPlacer {
 public:
  CpuPlacer(const tl::Tensors& in, const Windows& windows)
      : placement_(in[0], in[2], windows, starts_of(in[0], in[1], windows)) {}

  void combine(Combine how, const tl::MutableTensor& x, const tl::Tensor& updates) const {
    switch (how) {
      case Combine::add:
        return accumulate<std::plus<>>(placement_, x, updates);
      case Combine::replace:
        return move_runs(placement_, Order::forwards, x, updates,
                         [](void* in_x, const void* in_dense, std::size_t bytes) {
                           std::memcpy(in_x, in_dense, bytes);
                         });
      case Combine::mul:
        return accumulate<std::multiplies<>>(placement_, x, updates);
      case Combine::min:
        return keep_best<std::less<>>(placement_, x, updates);
      case Combine::max:
        return keep_best<std::greater<>>(placement_, x, updates);
    }
  }

  tl::Tensor collect(const tl::Tensor& x, tl::Dims dense_shape) const {
    tl::MutableTensor dense = tl::empty_like(x, dense_shape, x.dtype());
    dense.fill(0);
    move_runs(placement_, Order::forwards, x, dense,
              [](const void* in_x, void* in_dense, std::size_t bytes) {
                std::memcpy(in_dense, in_x, bytes);
              });
    return dense;
  }

  /// Going backwards, the first update to reach an element is the one that stayed.
  void undo_replacing(const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const {
    move_runs(placement_, Order::backwards, for_x, for_updates,
              [](void* in_x, void* in_dense, std::size_t bytes) {
                std::memcpy(in_dense, in_x, bytes);
                std::memset(in_x, 0, bytes);
              });
  }

  void multiply_others(const tl::MutableTensor& running, const tl::Tensor& updates,
                       const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const {
    tl::visit<tl::DType::float64 | tl::DType::complex128>(updates.dtype(), [&]<class T> {
      const T* factor = updates.data<T>();
      T* before = running.mutable_span<T>().data();
      T* after = for_x.mutable_span<T>().data();
      T* others = for_updates.mutable_span<T>().data();
      placement_.for_each_run(Order::forwards, [=](Run run) {
        for (; run.length-- > 0; ++run.in_x, ++run.in_dense) {
          others[run.in_dense] = before[run.in_x];
          before[run.in_x] *= factor[run.in_dense];
        }
      });
      placement_.for_each_run(Order::backwards, [=](Run run) {
        for (; run.length-- > 0; ++run.in_x, ++run.in_dense) {
          others[run.in_dense] *= after[run.in_x];
          after[run.in_x] *= factor[run.in_dense];
        }
      });
    });
  }

 private:
  /// A window that is wholly outside stays so, but near enough that no offset overflows.
  static tl::Tensor starts_of(const tl::Tensor& x, const tl::Tensor& indices,
                              const Windows& windows) {
    const tl::Shape sizes = tl::pick_axes(windows.sizes, windows.start_axes);
    const tl::Shape extents = tl::pick_axes(x.shape(), windows.start_axes);
    return read_starts(indices, windows.vector_axis, [&](std::int64_t start, std::int64_t i) {
      return std::clamp(start, -sizes[i], extents[i]);
    });
  }

  Placement placement_;
};

class Scatter : public tl::CustomOp {
 public:
  std::string name() const override { return "scatter"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary =
        "x with updates combined in, as in StableHLO, by add, replace, mul, min or max";
    schema.dtypes = tl::dtypes::all;
    // Only some ways of combining need x and the updates again, and those save them.
    schema.inputs = {{.name = "x", .read_by_backward = false},
                     index_input("indices"),
                     {.name = "updates", .read_by_backward = false}};
    schema.attributes = scatter_names.attributes();
    schema.attributes.emplace_back("combine", "add");
    for (const char* combine : {"add", "replace", "mul", "min", "max"}) {
      schema.samples.push_back({.shapes = {{4, 3}, {5, 1}, {5, 3}},
                                .attributes = {{"update_window_dims", 1},
                                               {"inserted_window_dims", 0},
                                               {"scatter_dims_to_operand_dims", 0},
                                               {"combine", combine}}});
    }
    schema.takes_strides = true;
    schema.calls = {"binary", "unary"};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& context) const override {
    const Combine how = combine_of(context);
    if ((how == Combine::min || how == Combine::max) &&
        !tl::dtypes::ordered.contains(in[0].dtype())) {
      tl::fail(tl::ErrorKind::dtype, in[0].dtype(), " has no order, and so no min or max");
    }
    scatter_windows(in, context);
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    if (combine_of(context) == Combine::add && add_rows(in, scatter_windows(in, context), out[0]))
      return;
    ScatterRules<CpuPlacer>::forward(in, out, context);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    return ScatterRules<CpuPlacer>::backward(upstream, in, context);
  }
};

}  // namespace indexing
