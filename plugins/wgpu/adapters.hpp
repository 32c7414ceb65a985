#pragma once

#include <string>
#include <vector>

#include "handles.hpp"

namespace tl_wgpu {

struct Adapter {
  WGPUAdapter handle;
  WGPUAdapterType type;
  std::string name;
  WGPULimits limits;

  std::uint64_t largest_buffer() const;
  std::string description() const;
};

/// Discrete GPUs first, and software last. They are found once, and kept until the process ends.
const std::vector<Adapter>& adapters();

void refuse_forked_child();

}  // namespace tl_wgpu
