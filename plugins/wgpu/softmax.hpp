#pragma once

#include <tl/tensor.hpp>

namespace tl_wgpu {

/// Along the last axis of contiguous tensors. With `upstream`, the target gets x's gradient.
void softmax_rows(const tl::MutableTensor& target, const tl::Tensor& x, bool is_log,
                  const tl::Tensor& upstream);

}  // namespace tl_wgpu
