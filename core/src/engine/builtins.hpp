#pragma once

// The few operations that the core itself needs on every device. None is recorded on a tape.

#include <vector>

#include "engine/executor.hpp"

namespace tl::core {

// These three are the host services of the same names, which abi.h specifies.
void fill(Executor& executor, const Tensor& target, const tl_value& number);
void copy(Executor& executor, const Tensor& target, const Tensor& source);
void sum_to(Executor& executor, const Tensor& target, const Tensor& source);

// Each of these gives a new contiguous tensor.
Tensor converted(Executor& executor, const Tensor& source, DType dtype);
/// The sum of two tensors of one shape and dtype.
Tensor added(Executor& executor, const Tensor& a, const Tensor& b);
/// A CPU tensor of rank 0 on any device, with no wait for a transfer.
Tensor number_on(Executor& executor, Place place, const Tensor& number);

// Each of these keeps the tensor's id, so that tapes take a copy for the same value.
inline Tensor duplicate(Executor& executor, const Tensor& tensor) {
  return with_identity_of(converted(executor, tensor, tensor.dtype()), tensor);
}
inline Tensor contiguous(Executor& executor, const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : duplicate(executor, tensor);
}
/// A copy if its memory is the caller's, who may change it later.
inline Tensor snapshot(Executor& executor, const Tensor& tensor) {
  return is_wrapped(tensor) ? duplicate(executor, tensor) : tensor;
}

/// For each axis of `from`, whether a sum to the shape `to` reduces it.
std::vector<bool> axes_summed(Dims from, Dims to);

}  // namespace tl::core
