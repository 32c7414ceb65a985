#pragma once

#include "../linalg/pairing.hpp"

namespace tl_wgpu {

void contract(const tl::MutableTensor& out, const tl::Tensors& operands,
              const linalg::Pairing& pairing);

}  // namespace tl_wgpu
