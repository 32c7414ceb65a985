#pragma once

#include "../linalg/pairing.hpp"
#include "layout.hpp"

namespace tl_cuda {

inline Layout<3>::Axis axis_of(const linalg::Loop& loop) {
  return {loop.extent, {loop.stride[0], loop.stride[1], loop.stride[2]}};
}

void contract(const tl::MutableTensor& out, tl::Tensors operands, linalg::Pairing pairing);

/// For integers and bools, which cuBLAS does not take.
void multiply_exactly(const linalg::MatrixBatch& matrices, const tl::MutableTensor& out);

}  // namespace tl_cuda
