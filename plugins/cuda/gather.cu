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
using WindowLayout = tl::StridedLayout<3>;

template <std::int64_t Size>
struct MoveWindows {
  std::byte* x;
  std::byte* dense;
  const std::int64_t* offsets;
  bool into_x;
  WindowLayout layout;

  __device__ void operator()(std::int64_t i) const {
    const auto at = layout.locate(i);
    std::byte* in_x = x + at[0] + offsets[at[2]];
    into_x ? move_unit<Size>(in_x, dense + at[1]) : move_unit<Size>(dense + at[1], in_x);
  }
};

void move_windows(const tl::MutableTensor& x, const tl::Tensor& indices,
                  const indexing::Windows& windows, Starts rule, const tl::MutableTensor& dense,
                  bool into_x) {
  const std::int64_t size = tl::size_of(x.dtype());
  const tl::Tensor numbers = gpu::arrange_starts(indices, windows);
  const tl::MutableTensor offsets = tl::empty_like(x, windows.batch_shape, tl::DType::int64);
  const FaultSite site =
      rule == Starts::wrapped ? Card::of(x).faults.own_place().site("take") : FaultSite{};
  WindowOffsets locate{writable<std::int64_t>(offsets), {numbers, windows, rule, site}, 0, {}};
  std::uintptr_t addresses = address_of(x) | address_of(dense);
  for (const std::int64_t axis : windows.start_axes) {
    locate.indexed[locate.count++] = window_axis(x, windows, axis, x.strides()[axis] * size);
    addresses |= static_cast<std::uintptr_t>(x.strides()[axis] * size);
  }
  launch_each(x, offsets.numel(), locate);
  if (dense.numel() == 0) return;
  if (x.numel() == 0) return dense.fill(0);  // every index is out of range, and has been reported

  const auto [in_x, in_windows] = gpu::steps_of_dense(x, windows);
  WindowLayout layout;
  layout.add({size, {1, 1, 0}});
  for (std::int64_t axis = dense.ndim(); axis-- > 0;) {
    layout.add(
        {dense.shape()[axis], {in_x[axis] * size, dense.strides()[axis] * size, in_windows[axis]}});
  }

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
