#pragma once

#include <tl/tensor.hpp>
#include <utility>

namespace tl_cuda {

/// A stable sort of two uint64 vectors by the first, whose numbers are at most `largest`.
std::pair<tl::Tensor, tl::Tensor> sort_pairs(const tl::Tensor& keys, const tl::Tensor& values,
                                             std::uint64_t largest);

}  // namespace tl_cuda
