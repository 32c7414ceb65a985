#include "faults.hpp"

#include "capture.hpp"

namespace tl_cuda {

MappedFault::MappedFault() {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  void* on_card = nullptr;
  check(cudaHostAlloc(&memory, sizeof(gpu::Fault), cudaHostAllocMapped),
        "allocate room for errors");
  check(cudaHostGetDevicePointer(&on_card, memory, 0), "map the room for errors");
  on_cpu_ = new (memory) gpu::Fault{};
  on_card_ = static_cast<gpu::Fault*>(on_card);
}

void MappedFault::free() { check(cudaFreeHost(on_cpu_), "free pinned memory"); }

}  // namespace tl_cuda
