#pragma once

// In place of CUDA's header, so that g++ can compile .cu files.

#include <math.h>

#include <array>
#include <cstring>

#include "emulator.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(threads)

#include "intrinsics.cuh"

inline void __syncthreads() { emulator::barrier(); }

/// The whole block must call it, which is more than CUDA asks.
template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int distance) {
  static std::array<T, 1024> offered;
  offered[threadIdx.x] = value;
  emulator::barrier();
  value = offered[threadIdx.x ^ distance];
  emulator::barrier();
  return value;
}

// NOLINTEND(bugprone-reserved-identifier)

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "an older driver takes no more");
  const unsigned blocks = config->gridDim.x;
  const unsigned threads = config->blockDim.x;
  if (blocks == 0 || threads == 0 || threads > 1024) return cudaErrorInvalidConfiguration;
  return emulator::enqueue(
      config->stream, [=] { emulator::run_grid(blocks, threads, [&] { kernel(arguments...); }); });
}
