#pragma once

// All the arithmetic that the engine and the tape need: done here on the CPU, and otherwise handed
// to the tensors' device.

#include "tl/tensor.hpp"

namespace tl::core {

class Accelerator;
class Backlog;

void fill(const Tensor& target, const tl_value& number);
/// A strided copy, which broadcasts and converts.
void copy(const Tensor& target, const Tensor& source);
void sum_to(const Tensor& target, const Tensor& source);

/// A CPU tensor of rank 0 on any device, with no wait for a transfer.
Tensor number_on(Accelerator* accelerator, const Tensor& number);

// Each of these gives a new contiguous tensor, and puts the work off if it has a backlog.
Tensor converted(const Tensor& source, DType dtype, Backlog* backlog = nullptr);
/// Of two tensors of one shape and dtype.
Tensor added(const Tensor& a, const Tensor& b, Backlog* backlog);
Tensor summed_to(const Tensor& source, Dims shape, DType dtype, Backlog* backlog);

}  // namespace tl::core
