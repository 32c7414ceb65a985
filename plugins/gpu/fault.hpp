#pragma once

namespace gpu {

/// What a kernel could not do, in memory that the CPU reads after its next wait.
struct Fault {
  const char* op;  ///< null while there is none
  long long index;
  long long axis;  ///< -1 for a division by zero
  long long extent;
};

struct FaultSite {
  Fault* fault;
  const char* op;  ///< the CPU's own pointer, which the GPU only hands back
};

}  // namespace gpu
