#pragma once

#include "../gpu/layout.hpp"

namespace tl_cuda {

using gpu::broadcast_step;
using gpu::Layout;

}  // namespace tl_cuda
