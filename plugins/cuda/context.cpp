#include "context.hpp"

#include "status.hpp"

namespace tl_cuda {
namespace {

/// Through the runtime, so that the plugin loads where there is no driver.
template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault, nullptr),
        "find a driver function");
  if (found == nullptr) tl::fail(tl::ErrorKind::device, "the NVIDIA driver lacks ", name);
  return reinterpret_cast<Function*>(found);
}

struct Driver {
  decltype(cuCtxGetCurrent)* get_current =
      driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(cuCtxSetCurrent)* set_current =
      driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

void check_driver(CUresult result) {
  // The runtime's codes are the driver's.
  check(static_cast<cudaError_t>(result), "change the current card");
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check_driver(driver().get_current(&context));
  return context;
}

}  // namespace

CUcontext start_context(int card) {
  CUcontext previous = current_context();
  check(cudaSetDevice(card), "start the card");
  CUcontext started = current_context();
  leave_context(started, previous);
  return started;
}

CUcontext enter_context(CUcontext context) {
  CUcontext previous = current_context();
  if (previous != context) check_driver(driver().set_current(context));
  return previous;
}

// NOLINTNEXTLINE(bugprone-exception-escape): entering the context has found the driver
void leave_context(CUcontext context, CUcontext previous) noexcept {
  // It fails only once the driver has shut down, and then there is nothing to go back to.
  if (previous != context) driver().set_current(previous);
}

}  // namespace tl_cuda
