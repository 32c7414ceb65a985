#pragma once

#include <string>
#include <tl/ops.hpp>

#include "combine.hpp"

namespace indexing {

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
    schema.attributes = names.attributes();
    schema.attributes.emplace_back("combine", "add");
    schema.takes_strides = true;
    schema.calls = {"binary", "unary"};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& context) const override {
    const Combine how = combine_of(context);
    if ((how == Combine::min || how == Combine::max) &&
        !tl::dtypes::ordered.contains(in[0].dtype())) {
      tl::fail(tl::ErrorKind::dtype, in[0].dtype(), " has no order, and so no min or max");
    }
    windows_of(in, context);
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    const Combine how = combine_of(context);
    const Placement placement = place(in, context);
    const tl::Tensor updates = in[2].contiguous();
    out[0].copy_from(in[0]);
    switch (how) {
      case Combine::add:
        return accumulate<std::plus<>>(placement, out[0], updates);
      case Combine::replace:
        return replace(placement, out[0], updates);
      case Combine::mul:
        accumulate<std::multiplies<>>(placement, out[0], updates);
        break;
      case Combine::min:
        keep_best<std::less<>>(placement, out[0], updates);
        break;
      case Combine::max:
        keep_best<std::greater<>>(placement, out[0], updates);
    }
    if (!context.requires_grad()) return;
    context.save_for_backward("x", in[0]);
    context.save_for_backward("updates", updates);
    if (how != Combine::mul) context.save_for_backward("result", out[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const tl::Tensor& g = upstream[0];
    switch (combine_of(context)) {
      case Combine::add:
        return {g,
                {},
                context.wants_gradient(2) ? collect(place(in, context), g, in[2].shape())
                                          : tl::Tensor()};
      case Combine::replace:
        return undo_replacing(place(in, context), g, in[2]);
      case Combine::mul:
        return multiply_others(place(in, context), g, context);
      default:
        return share_among_winners(place(in, context), g, context);
    }
  }

 private:
  static constexpr DimensionNames names{"update_window_dims", "inserted_window_dims",
                                        "scatter_dims_to_operand_dims"};
  enum class Combine : std::uint8_t { add, replace, mul, min, max };

  static Combine combine_of(const tl::OpContext& context) {
    constexpr std::array known{"add", "replace", "mul", "min", "max"};
    const auto given = context.attribute<std::string>("combine");
    const auto* found = std::find(known.begin(), known.end(), given);
    if (found == known.end()) {
      tl::fail(tl::ErrorKind::argument, "combine must be add, replace, mul, min or max; got '",
               given, "'");
    }
    return static_cast<Combine>(found - known.begin());
  }

  static Windows windows_of(const tl::Tensors& in, const tl::OpContext& context) {
    const tl::Tensor& x = in[0];
    const tl::Dims given = in[2].shape();
    Windows windows = read_windows(x, in[1], names, context);
    const bool has_rank = given.size() == windows.inner_axes.size() + windows.batch_axes.size();
    if (!has_rank || tl::pick_axes(given, windows.batch_axes) != windows.batch_shape) {
      tl::fail(has_rank ? tl::ErrorKind::shape : tl::ErrorKind::rank, "updates is ", given,
               ", but without update_window_dims ", tl::Dims(windows.inner_axes), " it must be ",
               tl::Dims(windows.batch_shape),
               ", which is the indices' shape without index_vector_dim");
    }
    for (std::size_t i = 0; const std::int64_t axis : windows.kept_axes) {
      windows.sizes[axis] = given[windows.inner_axes[i++]];
      if (windows.sizes[axis] > x.shape()[axis]) {
        tl::fail(tl::ErrorKind::shape, "a window of updates, which is ", given,
                 ", is longer than axis ", axis, " of x, which is ", x.shape());
      }
    }
    return windows;
  }

  static Placement place(const tl::Tensors& in, const tl::OpContext& context) {
    const Windows windows = windows_of(in, context);
    const tl::Shape sizes = tl::pick_axes(windows.sizes, windows.start_axes);
    const tl::Shape extents = tl::pick_axes(in[0].shape(), windows.start_axes);
    // A window that is wholly outside stays so, but near enough that no offset overflows.
    const auto just_outside = [&](std::int64_t start, std::int64_t i) {
      return std::clamp(start, -sizes[i], extents[i]);
    };
    return {in[0], in[2], windows, read_starts(in[1], windows.vector_axis, just_outside)};
  }

  /// Going backwards, the first update to reach an element is the one that stayed.
  static tl::Tensors undo_replacing(const Placement& placement, const tl::Tensor& g,
                                    const tl::Tensor& updates) {
    const tl::Tensor for_x = tl::copy_as(g, g.dtype());
    const tl::Tensor for_updates = tl::zeros_like(updates);
    move_runs(placement, Order::backwards, for_x, for_updates,
              [](void* in_x, void* in_dense, std::size_t bytes) {
                std::memcpy(in_dense, in_x, bytes);
                std::memset(in_x, 0, bytes);
              });
    return {for_x, {}, for_updates};
  }

  /// The product of the factors before each, times that of those after: dividing fails at a zero.
  static tl::Tensors multiply_others(const Placement& placement, const tl::Tensor& g,
                                     const tl::OpContext& context) {
    const tl::DType wide =
        tl::dtypes::complexes.contains(g.dtype()) ? tl::DType::complex128 : tl::DType::float64;
    const auto factors = [&](const char* saved) {
      const tl::Tensor value = context.get_saved(saved);
      return tl::copy_as(wide == tl::DType::complex128 ? tl::conj(value) : value, wide);
    };
    const tl::MutableTensor running = factors("x");
    const tl::Tensor updates = factors("updates");
    const tl::MutableTensor for_x = tl::copy_as(g, wide);
    const tl::MutableTensor for_updates(tl::zeros_like(updates));
    tl::visit<tl::DType::float64 | tl::DType::complex128>(wide, [&]<class T> {
      const T* factor = updates.data<T>();
      T* before = running.mutable_span<T>().data();
      T* after = for_x.mutable_span<T>().data();
      T* others = for_updates.mutable_span<T>().data();
      placement.for_each_run(Order::forwards, [=](Run run) {
        for (; run.length-- > 0; ++run.in_x, ++run.in_dense) {
          others[run.in_dense] = before[run.in_x];
          before[run.in_x] *= factor[run.in_dense];
        }
      });
      placement.for_each_run(Order::backwards, [=](Run run) {
        for (; run.length-- > 0; ++run.in_x, ++run.in_dense) {
          others[run.in_dense] *= after[run.in_x];
          after[run.in_x] *= factor[run.in_dense];
        }
      });
    });
    return {tl::cast(for_x, g.dtype()), {}, tl::cast(for_updates, g.dtype())};
  }

  static tl::Tensors share_among_winners(const Placement& placement, const tl::Tensor& g,
                                         const tl::OpContext& context) {
    const tl::Tensor updates = context.get_saved("updates");
    const tl::Tensor result = context.get_saved("result");
    const auto won = [](const tl::Tensor& value, const tl::Tensor& best) {
      return tl::logical_or(tl::equal(value, best), tl::isnan(value));
    };
    const tl::Tensor x_won = won(context.get_saved("x"), result);
    const tl::Tensor update_won = won(updates, collect(placement, result, updates.shape()));
    const tl::DType wide = tl::compute_dtype(g.dtype());
    const tl::MutableTensor winners = tl::copy_as(x_won, wide);
    accumulate<std::plus<>>(placement, winners, tl::copy_as(update_won, wide));
    const tl::Tensor share = tl::cast(tl::cast(g, wide) / winners, g.dtype());
    return {tl::where(x_won, share, 0),
            {},
            tl::where(update_won, collect(placement, share, updates.shape()), 0)};
  }
};

}  // namespace indexing
