#pragma once

// The toolkit's large libraries, each loaded at its first use.

#include <cublas_v2.h>
#include <nvrtc.h>

#include <string>

namespace tl_cuda {

struct Nvrtc {
  decltype(nvrtcGetErrorString)* error_text;
  decltype(nvrtcGetNumSupportedArchs)* count_architectures;
  decltype(nvrtcGetSupportedArchs)* list_architectures;
  decltype(nvrtcCreateProgram)* create;
  decltype(nvrtcDestroyProgram)* destroy;
  decltype(nvrtcCompileProgram)* compile;
  decltype(nvrtcGetProgramLogSize)* log_size;
  decltype(nvrtcGetProgramLog)* log;
  decltype(nvrtcGetCUBINSize)* cubin_size;
  decltype(nvrtcGetCUBIN)* cubin;
  decltype(nvrtcGetPTXSize)* ptx_size;
  decltype(nvrtcGetPTX)* ptx;
  std::string version;  ///< tells its releases apart, patches too
};

struct Cublas {
  decltype(cublasGetStatusString)* error_text;
  decltype(cublasCreate_v2)* create;
  decltype(cublasSetMathMode)* set_math_mode;
  decltype(cublasSetStream_v2)* set_stream;
  decltype(cublasSetWorkspace_v2)* set_workspace;
  decltype(cublasGemmStridedBatchedEx_64)* gemm;
};

const Nvrtc& nvrtc();
const Cublas& cublas();

}  // namespace tl_cuda
