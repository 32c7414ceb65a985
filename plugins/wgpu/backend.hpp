#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <tl/device_backend.hpp>

#include "../gpu/faults.hpp"
#include "queue.hpp"

namespace tl_wgpu {

/// What its kernels compute in. An int64 can only be moved, cast, and used as an index.
inline constexpr tl::DTypes computed_dtypes =
    tl::DType::boolean | tl::DType::int32 | tl::DType::uint32 | tl::DType::float32;

/// A kernel that is ready to run.
struct Launch {
  std::string source;
  std::string bindings;  ///< as `Context::pipeline_for` takes them
  std::vector<std::int32_t> arguments;
  std::vector<Buffer*> buffers;  ///< null for the place of faults
  std::int64_t groups = 0;
};

/// One adapter in one registry.
class Backend final : public tl::DeviceBackend {
 public:
  static constexpr std::int32_t dlpack_webgpu = 15;
  static constexpr tl::DeviceInfo info{"wgpu", dlpack_webgpu, nullptr,
                                       computed_dtypes | tl::DType::int64};
  static int count();
  static std::string describe(int index) { return adapters().at(index).description(); }

  Backend(const tl_host* host, int index);

  static Backend& of(const tl::Tensor& tensor) {
    return static_cast<Backend&>(DeviceBackend::of(tensor));
  }
  static Buffer& buffer_of(const tl::Tensor& tensor) {
    tensor.device_bytes();  // which refuses one that has no elements
    return *static_cast<Buffer*>(tensor.handle()->view.data);
  }

  void* allocate(std::uint64_t bytes) override;
  void release(void* handle) noexcept override;
  void transfer(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void wait() override;
  void report() override;

  void copy(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void sum_to(const tl::MutableTensor& target, const tl::Tensor& source) override;
  void run(const tl_program& program, Handles inputs, Handles outputs) override;

  void launch(Launch kernel);
  /// By which a kernel names the op in a fault.
  std::int32_t number_of(const char* op);

 private:
  struct FaultBuffer {
    explicit FaultBuffer(Context& context);
    gpu::Fault& fault() { return seen; }

    Buffer buffer;
    bool is_unread = false;
    gpu::Fault seen{};
  };

  /// For any use of the context or the queue.
  std::unique_lock<std::mutex> take_turn();
  void read_fault(FaultBuffer& place);

  std::mutex mutex_;
  Context context_;
  Queue queue_{context_};
  gpu::Faults<FaultBuffer> faults_;
  std::deque<std::string> op_names_;
  std::atomic<std::uint64_t> released_bytes_ = 0;  // that queued work may still hold
};

}  // namespace tl_wgpu
