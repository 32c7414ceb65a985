#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <string>
#include <tl/device_backend.hpp>

#include "context.hpp"
#include "faults.hpp"
#include "generated.hpp"

namespace tl_cuda {

/// One GPU in one registry: a stream, and a memory pool that is ordered by it. A prepared call may
/// bring a stream and memory of its own, and then uses neither.
class Card final : public tl::DeviceBackend {
 public:
  // The last two files are those of WSL and of Jetson.
  static constexpr tl::DeviceInfo info{"cuda", TL_DEVICE_CUDA,
                                       "/proc/driver/nvidia;/dev/nvidiactl;/dev/dxg;/dev/nvmap",
                                       tl::dtypes::all, /*takes_call_options=*/true};
  static int count();
  static std::string describe(int index);

  Card(const tl_host* host, int index);
  ~Card() override { close(); }

  static Card& of(const tl::Tensor& tensor) {
    return static_cast<Card&>(DeviceBackend::of(tensor));
  }

  void* allocate(std::uint64_t bytes) override;
  void release(void* handle) noexcept override;
  void trim() override;
  void transfer(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void wait() override;
  void report() override;

  void copy(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void sum_to(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void run(const tl_program& program, Handles inputs, Handles outputs) override;

  void* stream() noexcept override { return stream_; }
  void set_stream(void* stream) override;
  void* enter() override { return enter_context(context_); }
  void leave(void* previous) noexcept override {
    leave_context(context_, static_cast<CUcontext>(previous));
  }

  Faults faults;
  const bool allows_tf32;

 private:
  cudaStream_t call_stream() const {
    return static_cast<cudaStream_t>(host()->stream(host(), {TL_DEVICE_CUDA, index_}));
  }
  void wait_for(cudaStream_t stream);
  void close() noexcept;
  template <class Body>
  void without_throwing(const Body& body) noexcept;

  int index_;
  std::size_t total_bytes_ = 0;
  CUcontext context_;
  GeneratedKernels generated_;
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t own_stream_ = nullptr;
  std::atomic<cudaStream_t> stream_ = nullptr;
};

}  // namespace tl_cuda
