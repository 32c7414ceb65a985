#pragma once

#include "../linalg/pairing.hpp"

namespace tl_cuda {

void contract(const tl::MutableTensor& out, tl::Tensors operands, linalg::Pairing pairing);

/// For integers and bools, which cuBLAS does not take.
void multiply_exactly(const linalg::MatrixBatch& matrices, const tl::MutableTensor& out);

}  // namespace tl_cuda
