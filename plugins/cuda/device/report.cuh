#pragma once

#include "fault.hpp"

namespace tl_cuda {

using gpu::Fault;
using gpu::FaultSite;

/// The first kernel to fail is the one reported. Its threads agree on all but the index.
__device__ inline void report(const FaultSite& site, long long index, long long axis,
                              long long extent) {
  volatile Fault* fault = site.fault;
  if (fault->op != nullptr) return;
  fault->index = index;
  fault->axis = axis;
  fault->extent = extent;
  __threadfence_system();
  fault->op = site.op;
}

}  // namespace tl_cuda
