#pragma once

#include <cstdint>
#include <tl/tensor.hpp>
#include <vector>

#include "../gpu/reduction.hpp"

namespace tl_cuda {

using gpu::Reduction;

/// For a contiguous x that is not empty. The order of operations is fixed by the shape.
void reduce_axes(Reduction how, const tl::MutableTensor& target, const tl::Tensor& x,
                 const std::vector<bool>& reduced);

/// For contiguous float64 or complex128 rows: each element's `upstream` times the rest of its row.
tl::Tensor products_of_others(const tl::Tensor& rows, const tl::Tensor& upstream);

}  // namespace tl_cuda
