#pragma once

// The indexing ops' kernels. Their indices never leave the card.

#include <tl/tensor.hpp>

#include "../indexing/scatter_rules.hpp"

namespace tl_cuda {

/// What becomes of a start at which the window is not wholly inside x.
enum class Starts : std::uint8_t {
  clamped,  ///< it moves the least that brings it inside
  wrapped,  ///< a negative one counts from the end, and one that is still outside is a fault
  dropped,  ///< its elements outside are passed over
};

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
