#pragma once

// The CPU's five primitives: all the arithmetic that the engine and the tape need.

#include "tl/tensor.hpp"

namespace tl::core {

void fill(const Tensor& target, const tl_value& number);
/// A strided copy, which broadcasts and converts.
void copy(const Tensor& target, const Tensor& source);
void add(const Tensor& target, const Tensor& a, const Tensor& b);
void sum_to(const Tensor& target, const Tensor& source);

/// A new contiguous tensor.
Tensor converted(const Tensor& source, DType dtype);

}  // namespace tl::core
