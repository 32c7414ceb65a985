#pragma once

#include <cstring>
#include <string>
#include <tl/prefetch.hpp>

#include "combine.hpp"

namespace indexing {

/// Where each window starts in x, in bytes.
inline tl::Tensor window_offsets(const tl::Tensor& x, const Windows& windows,
                                 const tl::Tensor& starts) {
  tl::MutableTensor result = tl::empty_like(x, windows.batch_shape, tl::DType::int64);
  const tl::Shape strides = tl::pick_axes(x.strides(), windows.start_axes);
  const std::int64_t size = tl::size_of(x.dtype());
  const auto* numbers = starts.data<std::int64_t>();
  std::int64_t* offsets = result.mutable_span<std::int64_t>().data();
  tl::parallel_for(
      x.host(), result.numel(), tl::parallel_grain, [&](std::int64_t begin, std::int64_t end) {
        for (; begin < end; ++begin) {
          offsets[begin] =
              size * std::inner_product(strides.begin(), strides.end(),
                                        numbers + begin * std::ssize(strides), std::int64_t{0});
        }
      });
  return result;
}

/// The processor cannot guess where a row lies, and takes a while to follow it.
inline void prefetch_start(const std::byte* row, std::int64_t bytes) {
  tl::detail::prefetch(row, std::min<std::int64_t>(bytes, 1024));
}

template <std::int64_t Size>
void copy_elements(std::byte* __restrict to, const std::byte* from, const std::int64_t* offsets,
                   Offsets at, Offsets step, std::int64_t count) {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i, at = at + step)
    std::memcpy(to + i * Size, from + (offsets[at[1]] + at[0]), Size);
}

/// Writes `dense` in order, from windows that lie inside an x of any strides.
inline void copy_windows(const tl::Tensor& x, const Windows& windows, const tl::Tensor& starts,
                         const tl::MutableTensor& dense) {
  // A step along a dense axis moves within the window (in bytes), or to another window.
  const std::int64_t size = tl::size_of(x.dtype());
  const tl::Tensor offset_table = window_offsets(x, windows, starts);
  std::vector<Offsets> steps(dense.ndim());
  for (std::size_t i = 0; i < windows.inner_axes.size(); ++i) {
    steps[windows.inner_axes[i]][0] = x.strides()[windows.kept_axes[i]] * size;
  }
  for (std::size_t i = 0; i < windows.batch_axes.size(); ++i)
    steps[windows.batch_axes[i]][1] = offset_table.strides()[i];
  Layout layout;
  for (std::size_t axis = steps.size(); axis-- > 0;) layout.add({dense.shape()[axis], steps[axis]});

  const auto* offsets = offset_table.data<std::int64_t>();
  const auto* from = static_cast<const std::byte*>(x.bytes());
  const std::int64_t last = offset_table.numel() - 1;
  const Offsets step = layout.innermost().stride;
  tl::visit_size(size, [&]<std::int64_t Size> {
    const auto task = [&](std::int64_t begin, std::int64_t end) {
      auto* to = static_cast<std::byte*>(dense.mutable_bytes()) + begin * Size;
      layout.for_each_row(begin, end, [=](Offsets at, std::int64_t length) mutable {
        if (step == Offsets{Size, 0}) {
          prefetch_start(from + (offsets[std::min(at[1] + 2, last)] + at[0]), length * Size);
          std::memcpy(to, from + (offsets[at[1]] + at[0]), length * Size);
        } else {
          copy_elements<Size>(to, from, offsets, at, step, length);
        }
        to += length * Size;
      });
    };
    tl::parallel_for(x.host(), layout.count, tl::parallel_grain, task);
  });
}

/// What gather and take share. They differ in how they describe their windows.
class Gathering : public tl::CustomOp {
 public:
  tl::Shape infer_output_shape(const tl::Tensors& in, const tl::OpContext& context) const final {
    return windows_of(in[0], in[1], context).dense_shape();
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const final {
    const Windows windows = windows_of(in[0], in[1], context);
    const tl::Tensor starts = starts_of(in[0], in[1], windows);
    if (out[0].numel() > 0) copy_windows(in[0], windows, starts, out[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const final {
    const Windows windows = windows_of(in[0], in[1], context);
    const tl::MutableTensor gradient(tl::zeros_like(in[0]));
    const Placement placement(gradient, upstream[0], windows, starts_of(in[0], in[1], windows));
    accumulate<std::plus<>>(placement, gradient, upstream[0].contiguous());
    return {gradient, {}};
  }

 protected:
  static void declare_gathering(tl::OpSchema& schema, std::string summary) {
    schema.summary = std::move(summary);
    schema.dtypes = tl::dtypes::all;
    schema.inputs = {{.name = "x", .read_by_backward = false}, index_input("indices")};
    schema.takes_strides = true;
  }

  virtual Windows windows_of(const tl::Tensor& x, const tl::Tensor& indices,
                             const tl::OpContext& context) const = 0;
  virtual tl::Tensor starts_of(const tl::Tensor& x, const tl::Tensor& indices,
                               const Windows& windows) const = 0;
};

struct Gather : Gathering {
  std::string name() const override { return "gather"; }

  void declare(tl::OpSchema& schema) const override {
    declare_gathering(schema, "slices of x at the indices, as in StableHLO; starts are clamped");
    schema.attributes = gather_names.attributes();
    schema.attributes.push_back(
        tl::AttributeSchema::required("slice_sizes", tl::ValueType::integers));
    schema.samples = {{.shapes = {{4, 3}, {5, 1}},
                       .attributes = {{"offset_dims", 1},
                                      {"collapsed_slice_dims", 0},
                                      {"start_index_map", 0},
                                      {"slice_sizes", {1, 2}}}}};
  }

  Windows windows_of(const tl::Tensor& x, const tl::Tensor& indices,
                     const tl::OpContext& context) const override {
    return gather_windows(x, indices, context);
  }

  tl::Tensor starts_of(const tl::Tensor& x, const tl::Tensor& indices,
                       const Windows& windows) const override {
    return clamped_starts(x, indices, windows);
  }
};

struct Take : Gathering {
  std::string name() const override { return "take"; }

  void declare(tl::OpSchema& schema) const override {
    declare_gathering(schema,
                      "x's slices at the indices along an axis; negative ones count from the end");
    schema.attributes = {{"axis", 0}};
  }

  Windows windows_of(const tl::Tensor& x, const tl::Tensor& indices,
                     const tl::OpContext& context) const override {
    return take_windows(x, indices, context);
  }

  tl::Tensor starts_of(const tl::Tensor& x, const tl::Tensor& indices,
                       const Windows& windows) const override {
    const std::int64_t axis = windows.start_axes[0];
    const std::int64_t extent = x.shape()[axis];
    return read_starts(indices, windows.vector_axis, [&](std::int64_t index, std::int64_t /*i*/) {
      if (index < -extent || index >= extent) {
        tl::fail(tl::ErrorKind::value, "index ", index,
                 index == std::numeric_limits<std::int64_t>::max() ? " or more" : "",
                 " is out of range for axis ", axis, " of x, which is ", x.shape());
      }
      return index < 0 ? index + extent : index;
    });
  }
};

}  // namespace indexing
