#pragma once

#include <cuda_runtime_api.h>
#include <tl/abi.h>

#include <string>

namespace tl_cuda {

/// From this process's kernels, or else from the user's cache, or else from NVRTC. It stays loaded
/// until exit, and serves every card of that architecture, such as 90. `op` is for the log.
cudaKernel_t kernel_for(const tl_host* host, const char* op, const std::string& source,
                        int architecture);

}  // namespace tl_cuda
