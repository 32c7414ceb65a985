#pragma once

// Moving tensors between devices.

#include "storage.hpp"

namespace tl::core {

/// Into a contiguous tensor of the same shape and dtype on another device. It waits for the source.
void transfer_into(const Tensor& target, const Tensor& source);

/// Tensor::to: a step on the open tapes, unless the tensor is there already.
Tensor transfer(const Tensor& tensor, Accelerator* accelerator);

}  // namespace tl::core
