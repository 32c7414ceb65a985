#pragma once

#include <cuda_runtime_api.h>
#include <tl/abi.h>

#include <cstdint>
#include <tl/error.hpp>

namespace tl_cuda {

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

  __host__ __device__ Offsets locate(std::int64_t position) const {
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

}  // namespace tl_cuda
