#pragma once

// The indexing ops' kernels. Their indices never leave the device.

#include <tl/tensor.hpp>

#include "../gpu/windows.hpp"
#include "shader.hpp"

namespace tl_wgpu {

using gpu::Starts;

/// What windows.wgsl has. `starts` comes from `gpu::arrange_starts`.
void include_windows(Shader& shader, const tl::Tensor& starts, const indexing::Windows& windows,
                     Starts rule, const std::vector<gpu::Runs::Axis>& axes);

/// Each window's elements, from x into `dense` or from `dense` into x. Both have any strides.
void read_windows(const tl::Tensor& x, const tl::Tensor& indices, const indexing::Windows& windows,
                  Starts starts, const tl::MutableTensor& dense);
void write_window(const tl::MutableTensor& x, const tl::Tensor& starts, const tl::Tensor& dense);

/// The Placer of scatter_rules.hpp. WGSL has no atomic floats, so a sort brings together the
/// updates of each element. That also fixes their order.
class SortedPlacer {
 public:
  SortedPlacer(const tl::Tensors& in, const indexing::Windows& windows,
               Starts starts = Starts::dropped);

  void combine(indexing::Combine how, const tl::MutableTensor& x, const tl::Tensor& updates) const;
  tl::Tensor collect(const tl::Tensor& x, tl::Dims dense_shape) const;
  void undo_replacing(const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const;
  static constexpr bool multiplies_without_widening = true;
  void multiply_others(const tl::Tensor& x, const tl::Tensor& updates,
                       const tl::MutableTensor& for_x, const tl::MutableTensor& for_updates) const;

 private:
  void combine_by(std::string_view joined, const tl::Tensor& x, const tl::Tensor& updates) const;
  void for_each_update(Shader& shader, std::string_view statements) const;

  std::int64_t run_length_ = 1;
  /// For each run, in order of place: its number in x or -1, how many runs before it have that
  /// place, and its first element in the dense tensor.
  tl::Tensor runs_;
};

}  // namespace tl_wgpu
