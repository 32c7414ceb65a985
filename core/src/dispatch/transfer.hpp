#pragma once

// Moving tensors between devices.

#include "engine/executor.hpp"

namespace tl::core {

/// Into a contiguous tensor of the same shape and dtype on another device. It waits for the source.
void transfer_into(Executor& executor, const Tensor& target, const Tensor& source);

/// This is Tensor::to. The open tapes record it, unless the tensor is there already.
Tensor transfer(Executor& executor, const Tensor& tensor, Place place);

}  // namespace tl::core
