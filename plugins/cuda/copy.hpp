#pragma once

#include <tl/tensor.hpp>

namespace tl_cuda {

/// Between tensors of one dtype and any strides. The source broadcasts.
void copy_elements(const tl::MutableTensor& target, const tl::Tensor& source);

/// Contiguous x, with zeros above its k-th diagonal or below it.
void copy_triangle(const tl::MutableTensor& target, const tl::Tensor& x, std::int64_t k,
                   bool lower);

}  // namespace tl_cuda
