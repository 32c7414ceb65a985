// The emulator stands in for these libraries, so their loading is tested here.

#include "libraries.hpp"

#include <doctest/doctest.h>

#include <string>

TEST_CASE("NVRTC and cuBLAS load with no card, and have every function") {
  CHECK(std::string(tl_cuda::nvrtc().error_text(NVRTC_SUCCESS)) == "NVRTC_SUCCESS");
  CHECK(std::string(tl_cuda::cublas().error_text(CUBLAS_STATUS_SUCCESS)) == "success");
}
