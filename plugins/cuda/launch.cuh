#pragma once

// What the hand-written kernels share. Their card is current whenever the host calls them.

#include <cuda_runtime.h>

#include <cstdint>
#include <tl/tensor.hpp>

#include "device/elements.cuh"
#include "grid.hpp"
#include "status.hpp"

namespace tl_cuda {

__device__ inline std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * block_size + threadIdx.x;
}

/// `body()` runs on whole blocks that hold at least `threads`.
template <class Body>
__global__ void __launch_bounds__(block_size) run_blocks(const __grid_constant__ Body body) {
  body();
}

/// `body(i)` runs for each i below `count`.
template <class Body>
__global__ void __launch_bounds__(block_size)
    run_each(std::int64_t count, const __grid_constant__ Body body) {
  if (thread_number() < count) body(thread_number());
}

/// On the stream of `place`'s card.
template <class Kernel, class... Arguments>
void launch(const tl::Tensor& place, std::int64_t threads, Kernel kernel,
            const Arguments&... arguments) {
  if (threads == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(grid_for(threads));
  config.blockDim = dim3(block_size);
  config.stream = static_cast<cudaStream_t>(place.stream());
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

template <class Body>
void launch_blocks(const tl::Tensor& place, std::int64_t threads, const Body& body) {
  launch(place, threads, run_blocks<Body>, body);
}

template <class Body>
void launch_each(const tl::Tensor& place, std::int64_t count, const Body& body) {
  launch(place, count, run_each<Body>, count, body);
}

/// The GPU's type for the SDK's.
template <class T>
struct StoredAs {
  using Type = T;
};
template <>
struct StoredAs<bool> {
  using Type = std::uint8_t;  // so that they share kernels
};
template <>
struct StoredAs<tl::Float16> {
  using Type = Half;
};
template <>
struct StoredAs<tl::BFloat16> {
  using Type = BFloat;
};
template <class T>
struct StoredAs<std::complex<T>> {
  using Type = Complex<T>;
};
template <class T>
using Stored = typename StoredAs<T>::Type;

template <class T>
const T* elements(const tl::Tensor& x) {
  return static_cast<const T*>(x.device_bytes());
}

template <class T>
T* writable(const tl::MutableTensor& x) {
  return const_cast<T*>(elements<T>(x));
}

}  // namespace tl_cuda
