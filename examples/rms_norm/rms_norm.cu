#include <cuda_runtime.h>

#include <algorithm>

#include "rms_norm.hpp"

namespace {

constexpr int warp = 32;  // a block is one warp, and takes one row at a time

__device__ double warp_sum(double value) {
  for (int distance = 1; distance < warp; distance *= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

template <class T>
__global__ void forward_rows(Rows<T> rows, double epsilon, T* y, double* scales) {
  for (std::int64_t row = blockIdx.x; row < rows.count; row += gridDim.x) {
    const std::int64_t first = row * rows.length;
    const T* x = rows.x + first;
    double squares = 0;
    for (std::int64_t i = threadIdx.x; i < rows.length; i += warp) squares += double{x[i]} * x[i];
    const double scale = 1 / sqrt(warp_sum(squares) / rows.length + epsilon);
    if (threadIdx.x == 0) scales[row] = scale;
    for (std::int64_t i = threadIdx.x; i < rows.length; i += warp)
      y[first + i] = x[i] * scale * rows.weight[i];
  }
}

template <class T>
__global__ void backward_rows(Rows<T> rows, const double* scales, const T* upstream, T* dx,
                              T* terms) {
  for (std::int64_t row = blockIdx.x; row < rows.count; row += gridDim.x) {
    const std::int64_t first = row * rows.length;
    const T* x = rows.x + first;
    const T* g = upstream + first;
    double along = 0;
    for (std::int64_t i = threadIdx.x; i < rows.length; i += warp)
      along += x[i] * scales[row] * g[i] * rows.weight[i];
    along = warp_sum(along);
    for (std::int64_t i = threadIdx.x; i < rows.length; i += warp) {
      const double unit = x[i] * scales[row];
      dx[first + i] = scales[row] * (double{g[i]} * rows.weight[i] - unit * along / rows.length);
      terms[first + i] = g[i] * unit;
    }
  }
}

/// The host has made the tensors' card current. Nothing here waits for it.
template <class T, class... Arguments>
void launch(void (*kernel)(Rows<T>, Arguments...), void* stream, Rows<T> rows,
            Arguments... arguments) {
  if (rows.count == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(std::min<std::int64_t>(rows.count, 1 << 20));
  config.blockDim = dim3(warp);
  config.stream = static_cast<cudaStream_t>(stream);
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, rows, arguments...);
  if (status != cudaSuccess) tl::fail(tl::ErrorKind::device, cudaGetErrorString(status));
}

}  // namespace

template <class T>
void OnGpu<T>::forward(Rows<T> rows, double epsilon, T* y, double* scales, void* stream) {
  launch(forward_rows<T>, stream, rows, epsilon, y, scales);
}

template <class T>
void OnGpu<T>::backward(Rows<T> rows, const double* scales, const T* upstream, T* dx,
                        T* weight_terms, void* stream) {
  launch(backward_rows<T>, stream, rows, scales, upstream, dx, weight_terms);
}

template struct OnGpu<float>;
template struct OnGpu<double>;
