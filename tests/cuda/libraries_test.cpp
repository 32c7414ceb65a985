// The emulator stands in for these libraries, so their loading is tested here.

#include "libraries.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <string>

TEST_CASE("NVRTC and cuBLAS load with no card, and have every function") {
  CHECK(std::string(tl_cuda::nvrtc().error_text(NVRTC_SUCCESS)) == "NVRTC_SUCCESS");
  CHECK(std::string(tl_cuda::cublas().error_text(CUBLAS_STATUS_SUCCESS)) == "success");
}

TEST_CASE("NVRTC's version is its own, and its builtins are loaded from beside it") {
  const std::string& version = tl_cuda::nvrtc().version;
  CHECK(version.starts_with(std::to_string(CUDART_VERSION / 1000) + "."));
  CHECK(version.find("libnvrtc.so.") != std::string::npos);
  // NVRTC asks the loader for them by this name, which now needs no search.
  const std::string builtins = "libnvrtc-builtins.so." + version.substr(0, version.find(','));
  CHECK(dlopen(builtins.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr);
}
