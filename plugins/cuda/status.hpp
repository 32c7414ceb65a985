#pragma once

#include <cuda_runtime_api.h>

#include <tl/error.hpp>

namespace tl_cuda {

/// `doing` completes "CUDA failed to".
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or CUB would later take it for its own
  tl::fail(status == cudaErrorMemoryAllocation ? tl::ErrorKind::memory : tl::ErrorKind::device,
           "CUDA failed to ", doing, ": ", cudaGetErrorString(status), " (",
           cudaGetErrorName(status), ")");
}

}  // namespace tl_cuda
