#pragma once

#include "../gpu/faults.hpp"

namespace tl_cuda {

using gpu::FaultSite;

/// Memory that a card writes and the CPU reads.
class MappedFault {
 public:
  MappedFault();

  gpu::Fault& fault() { return *on_cpu_; }
  /// `op` must outlive this object.
  FaultSite site(const char* op) const { return {on_card_, op}; }
  /// Once the card is idle.
  void free();

 private:
  gpu::Fault* on_cpu_;
  gpu::Fault* on_card_;
};

using Faults = gpu::Faults<MappedFault>;

}  // namespace tl_cuda
