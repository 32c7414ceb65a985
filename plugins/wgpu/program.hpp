#pragma once

#include <tl/abi.h>

#include <span>

namespace tl_wgpu {

/// Writes it in WGSL, and launches that.
void run_program(const tl_program& program, std::span<tl_tensor* const> inputs,
                 std::span<tl_tensor* const> outputs);

}  // namespace tl_wgpu
