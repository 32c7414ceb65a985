#include "bytes.cuh"
#include "copy.hpp"

namespace tl_cuda {
namespace {

/// In bytes: through the target, and through the source.
using CopyLayout = tl::StridedLayout<2>;

template <std::int64_t Size>
struct StridedCopy {
  std::byte* target;
  const std::byte* source;
  CopyLayout layout;

  __device__ void operator()(std::int64_t i) const {
    const auto at = layout.locate(i);
    move_unit<Size>(target + at[0], source + at[1]);
  }
};

constexpr int tile = 32;

/// A block turns a tile in shared memory, so that both its reads and its writes are of neighbours.
template <std::int64_t Size>
struct TransposedCopy {
  std::byte* target;
  const std::byte* source;
  CopyLayout::Axis written;  // adjacent in the target
  CopyLayout::Axis read;     // adjacent in the source
  CopyLayout others;

  __device__ void operator()() const {
    __shared__ Unit<Size> turned[tile]
                                [tile + 1];  // the spare column spreads a column over the banks
    const std::int64_t across = (written.extent + tile - 1) / tile;
    const std::int64_t down = (read.extent + tile - 1) / tile;
    const std::int64_t first_written = blockIdx.x % across * tile;
    const std::int64_t first_read = blockIdx.x / across % down * tile;
    const auto at = others.locate(blockIdx.x / across / down);
    const int lane = threadIdx.x % tile;
#pragma unroll
    for (int turn = 0; turn < tile; turn += block_size / tile) {
      const int row = turn + threadIdx.x / tile;
      if (first_written + row >= written.extent || first_read + lane >= read.extent) continue;
      turned[row][lane] = *reinterpret_cast<const Unit<Size>*>(
          source + at[1] + (first_written + row) * written.stride[1] + (first_read + lane) * Size);
    }
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < tile; turn += block_size / tile) {
      const int row = turn + threadIdx.x / tile;
      if (first_read + row >= read.extent || first_written + lane >= written.extent) continue;
      *reinterpret_cast<Unit<Size>*>(target + at[0] + (first_read + row) * read.stride[0] +
                                     (first_written + lane) * Size) = turned[lane][row];
    }
  }
};

/// The axis along which only the source's units are adjacent, if tiles are worthwhile. Or else 0.
int transposed_axis(const CopyLayout& layout, std::int64_t unit) {
  const auto is_long_run = [&](int axis, int side) {
    return layout.axes[axis].stride[side] == unit && layout.axes[axis].extent >= tile / 2;
  };
  for (int axis = 1; axis < layout.rank; ++axis) {
    if (is_long_run(0, 0) && !is_long_run(0, 1) && is_long_run(axis, 1)) return axis;
  }
  return 0;
}

template <std::int64_t Size>
void copy_units(const tl::MutableTensor& target, const std::byte* from, const CopyLayout& layout) {
  std::byte* to = writable<std::byte>(target);
  const int read = transposed_axis(layout, Size);
  if (read == 0) return launch_each(target, layout.count, StridedCopy<Size>{to, from, layout});

  TransposedCopy<Size> copy{to, from, layout.axes[0], layout.axes[read], {}};
  for (int axis = 1; axis < layout.rank; ++axis) {
    if (axis != read) copy.others.add(layout.axes[axis]);
  }
  const std::int64_t tiles =
      tl::divide_up(copy.written.extent, tile) * tl::divide_up(copy.read.extent, tile);
  launch_blocks(target, tiles * copy.others.count * block_size, copy);
}

template <std::int64_t Size>
struct Triangle {
  Unit<Size>* target;
  const Unit<Size>* x;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k;
  bool lower;

  __device__ void operator()(std::int64_t i) const {
    const std::int64_t diagonal = i % columns - i / columns % rows;
    target[i] = (lower ? diagonal <= k : diagonal >= k) ? x[i] : Unit<Size>{};
  }
};

}  // namespace

void copy_elements(const tl::MutableTensor& target, const tl::Tensor& source) {
  const std::int64_t size = tl::size_of(target.dtype());
  if (target.is_contiguous() && source.is_contiguous() && source.numel() == target.numel()) {
    return check(
        cudaMemcpyAsync(writable<void>(target), source.device_bytes(), target.numel() * size,
                        cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(target.stream())),
        "copy");
  }
  CopyLayout layout;
  layout.add({size, {1, 1}});
  for (std::int32_t from_end = 0; from_end < target.ndim(); ++from_end) {
    layout.add({target.shape(-1 - from_end),
                {size * tl::broadcast_stride(target.handle()->view, from_end),
                 size * tl::broadcast_stride(source.handle()->view, from_end)}});
  }
  tl::visit_size(widen(layout, address_of(target) | address_of(source)), [&]<std::int64_t Size> {
    copy_units<Size>(target, elements<std::byte>(source), layout);
  });
}

void copy_triangle(const tl::MutableTensor& target, const tl::Tensor& x, std::int64_t k,
                   bool lower) {
  tl::visit_size(tl::size_of(x.dtype()), [&]<std::int64_t Size> {
    launch_each(x, x.numel(),
                Triangle<Size>{writable<Unit<Size>>(target), elements<Unit<Size>>(x), x.shape(-2),
                               x.shape(-1), k, lower});
  });
}

}  // namespace tl_cuda
