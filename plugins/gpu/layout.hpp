#pragma once

#include <tl/abi.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <tl/error.hpp>
#include <tl/shape.hpp>

#ifdef __CUDACC__
#define TL_ALSO_ON_GPU __host__ __device__
#else
#define TL_ALSO_ON_GPU
#endif

namespace gpu {

/// Nested loops, none of them empty, that step through N arrays. Those that line up are merged.
template <int N>
struct Layout {
  /// Each axis is longer than 1, so more would not fit in any card.
  static constexpr int most_axes = 48;

  struct Axis {
    std::int64_t extent;
    std::int64_t step[N];
  };
  struct Offsets {
    std::int64_t in[N];
  };

  int rank = 0;
  std::int64_t count = 1;
  Axis axes[most_axes];  ///< innermost first

  /// Adds a loop around the others.
  void add(const Axis& outer) {
    if (outer.extent == 1) return;
    count *= outer.extent;
    bool lines_up = rank > 0;
    for (int i = 0; i < N && lines_up; ++i) {
      lines_up = outer.step[i] == axes[rank - 1].step[i] * axes[rank - 1].extent;
    }
    if (lines_up) {
      axes[rank - 1].extent *= outer.extent;
      return;
    }
    if (rank == most_axes) tl::fail(tl::ErrorKind::shape, "the tensor is too large for a GPU");
    axes[rank++] = outer;
  }

  TL_ALSO_ON_GPU Offsets locate(std::int64_t position) const {
    Offsets offsets{};
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t outer = axis + 1 < rank ? position / axes[axis].extent : 0;
      const std::int64_t index = position - outer * axes[axis].extent;
      for (int i = 0; i < N; ++i) offsets.in[i] += index * axes[axis].step[i];
      position = outer;
    }
    return offsets;
  }
};

/// In elements, along an axis counted from the end of a shape that the tensor broadcasts to.
inline std::int64_t broadcast_step(const tl_view& view, std::int32_t from_end) {
  const std::int32_t axis = view.ndim - 1 - from_end;
  return axis < 0 || view.shape[axis] == 1 ? 0 : view.strides[axis];
}

inline constexpr int most_operands = 2 * TL_MAX_LOOP_INPUTS + 1;
using Loops = Layout<most_operands>;

/// Over a shape that the operands broadcast to. There is at least one loop.
inline void lay_out(Loops& loops, tl::Dims shape, std::span<const tl_tensor* const> operands) {
  if (operands.size() > most_operands) {
    tl::fail(tl::ErrorKind::device, "a kernel takes at most ", most_operands, " tensors");
  }
  for (std::int32_t from_end = 0; from_end < shape.rank(); ++from_end) {
    Loops::Axis axis{shape[shape.rank() - 1 - from_end]};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      axis.step[i] = broadcast_step(operands[i]->view, from_end);
    }
    loops.add(axis);
  }
  // One element is as contiguous as any, and so needs no kernel of its own.
  if (loops.rank == 0) {
    loops.axes[loops.rank++].extent = 1;
    std::fill_n(loops.axes[0].step, most_operands, 1);
  }
}

}  // namespace gpu
