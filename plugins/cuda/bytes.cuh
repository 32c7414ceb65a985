#pragma once

// For kernels that only move elements: they work in bytes, and move as many at once as they can.

#include <algorithm>
#include <functional>
#include <tl/strided_layout.hpp>

#include "launch.cuh"

namespace tl_cuda {

/// For a layout in bytes whose innermost loop runs over adjacent ones: makes that loop step by the
/// widest unit that keeps every access aligned, and returns the unit. `addresses` has the bits of
/// whatever else is added to an offset. The arrays from `moved` on are only looked up.
template <int N>
std::int64_t widen(tl::StridedLayout<N>& layout, std::uintptr_t addresses, int moved = N) {
  const tl::StridedLayout<N> in_bytes = layout;
  const auto& inner = in_bytes.axes[0];
  const auto is_one = [](std::int64_t step) { return step == 1; };
  if (layout.rank == 0 || !std::all_of(inner.stride.in, inner.stride.in + moved, is_one) ||
      std::any_of(inner.stride.in + moved, inner.stride.in + N, std::identity())) {
    return 1;  // elements of one byte, and no two adjacent
  }
  std::uintptr_t bits = addresses | 16 | static_cast<std::uintptr_t>(inner.extent);
  for (int axis = 1; axis < in_bytes.rank; ++axis) {
    for (int i = 0; i < moved; ++i)
      bits |= static_cast<std::uintptr_t>(in_bytes.axes[axis].stride[i]);
  }
  const auto unit = static_cast<std::int64_t>(bits & -bits);

  layout = {};
  typename tl::StridedLayout<N>::Axis units{inner.extent / unit};
  std::fill_n(units.stride.in, moved, unit);
  layout.add(units);
  for (int axis = 1; axis < in_bytes.rank; ++axis) layout.add(in_bytes.axes[axis]);
  return unit;
}

template <std::int64_t Size>
__device__ void move_unit(std::byte* to, const std::byte* from) {
  *reinterpret_cast<Unit<Size>*>(to) = *reinterpret_cast<const Unit<Size>*>(from);
}

inline std::uintptr_t address_of(const tl::Tensor& x) {
  return reinterpret_cast<std::uintptr_t>(x.device_bytes());
}

}  // namespace tl_cuda
