#pragma once

#include "tl/tensor.hpp"

namespace tl::core {

/// Copies tile by tile, if the two tensors lie in memory along different axes. Otherwise returns
/// false. The source broadcasts to the target, which is not empty.
bool copy_if_transposed(const Tensor& target, const Tensor& source);

/// A contiguous copy if reading its rows would take one element from each cache line. Otherwise
/// the tensor itself.
Tensor straightened(const Tensor& tensor);

}  // namespace tl::core
