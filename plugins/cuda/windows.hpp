#pragma once

// The indexing ops' kernels. Their indices never leave the card.

#include <tl/tensor.hpp>

#include "../gpu/windows.hpp"

namespace tl_cuda {

using gpu::Starts;

/// Each window's elements, from x into `dense` or from `dense` into x. Both have any strides.
void read_windows(const tl::Tensor& x, const tl::Tensor& indices, const indexing::Windows& windows,
                  Starts starts, const tl::MutableTensor& dense);
void write_window(const tl::MutableTensor& x, const tl::Tensor& starts, const tl::Tensor& dense);

/// The Placer of scatter_rules.hpp. A stable sort brings together the updates of each element,
/// which one thread then meets in order. So it needs no atomics, and gives the CPU's bits.
class SortedPlacer {
 public:
  SortedPlacer(const tl::Tensors& in, const indexing::Windows& windows,
               Starts starts = Starts::dropped);

  void combine(indexing::Combine how, const tl::MutableTensor& x, const tl::Tensor& updates) const;
  tl::Tensor collect(const tl::Tensor& x, tl::Dims dense_shape) const;
  void undo_replacing(const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const;
  void multiply_others(const tl::MutableTensor& running, const tl::Tensor& updates,
                       const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const;

 private:
  template <class Visit>
  void for_each_target(const Visit& visit) const;

  // A run is `run_length_` elements that are adjacent in both tensors. x is cut into whole runs.
  std::int64_t run_length_ = 1;
  std::int64_t runs_in_x_ = 0;
  tl::Tensor places_;   // each run's number in x, in order; `runs_in_x_` for one that is outside
  tl::Tensor sources_;  // and its first element in the dense tensor
};

}  // namespace tl_cuda
