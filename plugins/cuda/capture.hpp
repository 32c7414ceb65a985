#pragma once

// Getting along with a CUDA graph capture, which the program may have begun on any stream.

#include <cuda_runtime_api.h>

#include "status.hpp"

namespace tl_cuda {

/// Surrounds setup that is done once and is no part of any graph. Outside this mode, CUDA's
/// functions that allocate would break a capture that is in progress on any thread.
class RelaxedCapture {
 public:
  RelaxedCapture() {
    check(cudaThreadExchangeStreamCaptureMode(&mode_), "change the capture mode");
  }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Waiting would break the capture. A copy from the CPU would be accepted, but each replay would
/// read that address again.
inline void refuse_if_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "look at the stream");
  if (status == cudaStreamCaptureStatusNone) return;
  tl::fail(
      tl::ErrorKind::device, "a CUDA graph cannot capture this call, which waits for the card or ",
      "moves data between it and the CPU; keep every input on the card, a list of indices too");
}

}  // namespace tl_cuda
