#pragma once

// NVRTC's built-in names, for g++. As under NVRTC, there is no standard library.

#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
#define memcpy __builtin_memcpy

static struct {
  unsigned x;
} threadIdx, blockIdx, blockDim;

#define FUNCTION_AS(name, builtin)             \
  template <class... Rest>                     \
  float name(float x, Rest... rest) {          \
    return __builtin_##builtin##f(x, rest...); \
  }                                            \
  template <class... Rest>                     \
  double name(double x, Rest... rest) {        \
    return __builtin_##builtin(x, rest...);    \
  }
#define FUNCTION(name) FUNCTION_AS(name, name)
#define PREDICATE(name)                                     \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }

// clang-format off
FUNCTION(atan2) FUNCTION(ceil) FUNCTION(copysign) FUNCTION(cos) FUNCTION(cosh) FUNCTION(erf)
FUNCTION(exp) FUNCTION(expm1) FUNCTION(fabs) FUNCTION(floor) FUNCTION(fma) FUNCTION(fmax)
FUNCTION(fmod) FUNCTION(hypot) FUNCTION(log) FUNCTION(log1p) FUNCTION(pow) FUNCTION(rint)
FUNCTION(scalbn) FUNCTION(sin) FUNCTION(sinh) FUNCTION(sqrt) FUNCTION(tanh) FUNCTION(trunc)
FUNCTION_AS(abs, fabs)
PREDICATE(isfinite) PREDICATE(isinf) PREDICATE(isnan) PREDICATE(signbit)
inline int ilogb(double x) { return __builtin_ilogb(x); }
// clang-format on

#include "generated.cu"

template <class Arguments>
Arguments parameter_of(void (*kernel)(Arguments));
using KernelArguments = decltype(parameter_of(tl_elementwise));

extern "C" unsigned long argument_bytes() { return sizeof(KernelArguments); }

extern "C" void run_grid(const void* arguments, unsigned blocks, unsigned threads) {
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
      tl_elementwise(*static_cast<const KernelArguments*>(arguments));
    }
  }
}
