#include "bytes.cuh"
#include "card.hpp"
#include "starts.cuh"

namespace tl_cuda {
namespace {

/// Where each window starts in x, in bytes.
struct WindowOffsets {
  std::int64_t* offsets;
  StartReader starts;
  int count;
  WindowAxis indexed[TL_MAX_RANK];

  __device__ void operator()(std::int64_t window) const {
    std::int64_t offset = 0;
    for (int i = 0; i < count; ++i) offset += starts.start(window, indexed[i]) * indexed[i].step;
    offsets[window] = offset;
  }
};

/// Through x and the dense tensor in bytes, and through the windows' offsets.
using WindowLayout = Layout<3>;

template <std::int64_t Size>
struct MoveWindows {
  std::byte* x;
  std::byte* dense;
  const std::int64_t* offsets;
  bool into_x;
  WindowLayout layout;

  __device__ void operator()(std::int64_t i) const {
    const auto [at] = layout.locate(i);
    std::byte* in_x = x + at[0] + offsets[at[2]];
    into_x ? move_unit<Size>(in_x, dense + at[1]) : move_unit<Size>(dense + at[1], in_x);
  }
};

void move_windows(const tl::MutableTensor& x, const tl::Tensor& indices,
                  const indexing::Windows& windows, Starts rule, const tl::MutableTensor& dense,
                  bool into_x) {
  const std::int64_t size = tl::size_of(x.dtype());
  const tl::Tensor numbers = StartReader::arrange(indices, windows);
  const tl::MutableTensor offsets = tl::empty_like(x, windows.batch_shape, tl::DType::int64);
  const FaultSite site = rule == Starts::wrapped ? Card::of(x).faults.site("take") : FaultSite{};
  WindowOffsets locate{writable<std::int64_t>(offsets), {numbers, windows, rule, site}, 0, {}};
  std::uintptr_t addresses = address_of(x) | address_of(dense);
  for (const std::int64_t axis : windows.start_axes) {
    locate.indexed[locate.count++] = window_axis(x, windows, axis, x.strides()[axis] * size);
    addresses |= static_cast<std::uintptr_t>(x.strides()[axis] * size);
  }
  launch_each(x, offsets.numel(), locate);
  if (dense.numel() == 0) return;
  if (x.numel() == 0) return dense.fill(0);  // every index is out of range, and has been reported

  std::vector<WindowLayout::Axis> axes(dense.ndim());
  for (std::int64_t axis = 0; axis < dense.ndim(); ++axis) {
    axes[axis] = {dense.shape()[axis], {0, dense.strides()[axis] * size, 0}};
  }
  for (std::size_t i = 0; i < windows.inner_axes.size(); ++i) {
    axes[windows.inner_axes[i]].step[0] = x.strides()[windows.kept_axes[i]] * size;
  }
  for (std::size_t i = 0; i < windows.batch_axes.size(); ++i)
    axes[windows.batch_axes[i]].step[2] = offsets.strides()[i];
  WindowLayout layout;
  layout.add({size, {1, 1, 0}});
  std::for_each(axes.rbegin(), axes.rend(), [&](const auto& axis) { layout.add(axis); });

  tl::visit_size(widen(layout, addresses, /*moved=*/2), [&]<std::int64_t Size> {
    launch_each(x, layout.count,
                MoveWindows<Size>{writable<std::byte>(x), writable<std::byte>(dense),
                                  elements<std::int64_t>(offsets), into_x, layout});
  });
}

}  // namespace

void read_windows(const tl::Tensor& x, const tl::Tensor& indices, const indexing::Windows& windows,
                  Starts starts, const tl::MutableTensor& dense) {
  // Only take looks at indices that select nothing.
  if (dense.numel() == 0 && starts != Starts::wrapped) return;
  move_windows(tl::MutableTensor(x), indices, windows, starts, dense, /*into_x=*/false);
}

void write_window(const tl::MutableTensor& x, const tl::Tensor& starts, const tl::Tensor& dense) {
  move_windows(x, starts, indexing::slice_window(dense.shape()), Starts::clamped,
               tl::MutableTensor(dense), /*into_x=*/true);
}

}  // namespace tl_cuda
