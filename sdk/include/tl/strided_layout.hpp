#pragma once

// Stepping through several strided arrays at once, on the CPU or in a CUDA kernel.

#include <tl/abi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "tl/error.hpp"
#include "tl/shape.hpp"

#ifdef __CUDACC__
#define TL_ALSO_ON_GPU __host__ __device__
#else
#define TL_ALSO_ON_GPU
#endif

namespace tl {

/// A position in each of N arrays, or the distance between two such positions.
template <int N>
struct Offsets {
  std::int64_t in[N];

  TL_ALSO_ON_GPU std::int64_t& operator[](std::size_t array) { return in[array]; }
  TL_ALSO_ON_GPU std::int64_t operator[](std::size_t array) const { return in[array]; }
  TL_ALSO_ON_GPU Offsets operator+(Offsets other) const {
    for (int i = 0; i < N; ++i) other.in[i] += in[i];
    return other;
  }
  TL_ALSO_ON_GPU Offsets operator*(std::int64_t times) const {
    Offsets product = *this;
    for (int i = 0; i < N; ++i) product.in[i] *= times;
    return product;
  }
  bool operator==(const Offsets& other) const { return std::equal(in, in + N, other.in); }
};

/// One loop over N arrays.
template <int N>
struct StridedAxis {
  std::int64_t extent;
  Offsets<N> stride;

  /// Whether this loop starts where `inner` ends in one array, so that there they are one loop.
  bool continues(const StridedAxis& inner, int array) const {
    return stride[array] == inner.stride[array] * inner.extent;
  }
};

/// Nested loops over N arrays, none of them empty. Loops that continue each other are merged.
template <int N>
struct StridedLayout {
  using Axis = StridedAxis<N>;
  /// Each axis is longer than 1, so no machine could go through more of them.
  static constexpr int most_axes = 48;

  int rank = 0;
  std::int64_t count = 1;
  Axis axes[most_axes];  ///< innermost first

  /// Adds a loop around the others.
  void add(const Axis& outer) {
    if (outer.extent == 1) return;
    count *= outer.extent;
    bool merges = rank > 0;
    for (int i = 0; i < N && merges; ++i) merges = outer.continues(axes[rank - 1], i);
    if (merges) {
      axes[rank - 1].extent *= outer.extent;
      return;
    }
    if (rank == most_axes) fail(ErrorKind::shape, "the tensor has too many elements to visit");
    axes[rank++] = outer;
  }

  /// A single element counts as a row whose strides are 1.
  Axis innermost() const {
    if (rank > 0) return axes[0];
    Axis one{1, {}};
    std::fill_n(one.stride.in, N, 1);
    return one;
  }

  /// Where the element is that the loops reach after `position` others.
  TL_ALSO_ON_GPU Offsets<N> locate(std::int64_t position) const {
    Offsets<N> offsets{};
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t outer = axis + 1 < rank ? position / axes[axis].extent : 0;
      offsets = offsets + axes[axis].stride * (position - outer * axes[axis].extent);
      position = outer;
    }
    return offsets;
  }

  /// Calls `visit(offsets, length)` for each stretch of the innermost loop in a range of positions.
  template <class Visit>
  void for_each_row(std::int64_t begin, std::int64_t end, Visit visit) const {
    const Axis inner = innermost();
    if (rank <= 1) return visit(inner.stride * begin, end - begin);
    std::array<std::int64_t, most_axes> index;
    std::int64_t column = begin % inner.extent;
    Offsets<N> row{};
    for (std::int64_t axis = 1, rest = begin / inner.extent; axis < rank; ++axis) {
      index[axis] = rest % axes[axis].extent;
      rest /= axes[axis].extent;
      row = row + axes[axis].stride * index[axis];
    }
    for (; begin < end; column = 0) {
      const std::int64_t length = std::min(inner.extent - column, end - begin);
      visit(row + inner.stride * column, length);
      begin += length;
      for (int axis = 1; axis < rank; ++axis) {
        row = row + axes[axis].stride;
        if (++index[axis] < axes[axis].extent) break;
        row = row + axes[axis].stride * -axes[axis].extent;
        index[axis] = 0;
      }
    }
  }
};

/// In elements, along an axis counted from the end of a shape that the tensor broadcasts to.
inline std::int64_t broadcast_stride(const tl_view& view, std::int32_t from_end) {
  const std::int32_t axis = view.ndim - 1 - from_end;
  return axis < 0 || view.shape[axis] == 1 ? 0 : view.strides[axis];
}

/// The row-major loops over a shape that up to N tensors broadcast to, with strides in elements.
template <int N>
void add_broadcast_axes(StridedLayout<N>& layout, Dims shape,
                        std::span<const tl_tensor* const> tensors) {
  if (tensors.size() > N) fail(ErrorKind::device, "a kernel takes at most ", N, " tensors");
  for (std::int32_t from_end = 0; from_end < shape.rank(); ++from_end) {
    StridedAxis<N> axis{shape[shape.rank() - 1 - from_end], {}};
    for (std::size_t i = 0; i < tensors.size(); ++i)
      axis.stride[i] = broadcast_stride(tensors[i]->view, from_end);
    layout.add(axis);
  }
}

/// A tensor's axes in the order of memory, outermost first. Left out are those along which it does
/// not move: a broadcast axis, or one whose extent is 1.
class MemoryOrder {
 public:
  explicit MemoryOrder(const tl_view& view) {
    for (std::int32_t axis = 0; axis < view.ndim; ++axis) {
      if (view.shape[axis] == 1 || view.strides[axis] == 0) continue;
      std::size_t place = count_++;  // an insertion sort, as most tensors are in order already
      for (; place > 0 && std::abs(view.strides[axes_[place - 1]]) < std::abs(view.strides[axis]);
           --place) {
        axes_[place] = axes_[place - 1];
      }
      axes_[place] = axis;
    }
  }

  Dims axes() const { return {axes_.data(), count_}; }

 private:
  std::array<std::int64_t, TL_MAX_RANK> axes_;
  std::size_t count_ = 0;
};

}  // namespace tl
