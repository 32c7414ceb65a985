#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "context.hpp"

namespace tl_wgpu {

/// What a tensor's handle points to.
struct Buffer {
  OwnedBuffer handle;
  std::uint64_t latest_batch = 0;  ///< that used it
};

/// Gathers work into batches, each of which is one submission. For one thread at a time.
class Queue {
 public:
  explicit Queue(Context& context);

  void dispatch(const Pipeline& pipeline, std::span<const std::int32_t> arguments,
                std::span<Buffer* const> buffers, std::int64_t groups);
  /// To the start of the buffer.
  void upload(Buffer& target, std::span<const std::byte> source);
  void download(std::span<std::byte> target, Buffer& source, std::uint64_t offset);
  void wait();

 private:
  WGPUCommandEncoder encoder();
  void end_pass();
  void submit(bool waits);

  Context& context_;
  std::unique_ptr<WGPUQueueImpl, SurvivingReleaser<wgpuQueueRelease>> queue_;
  OwnedBuffer argument_buffer_;
  OwnedBuffer staging_;  // for downloads
  std::uint64_t batch_ = 1;
  WGPUSubmissionIndex in_flight_ = 0;  // the latest submission, unless it has ended

  // Of the batch that is being gathered.
  Owned<WGPUCommandEncoder, wgpuCommandEncoderRelease> encoder_;
  Owned<WGPUComputePassEncoder, wgpuComputePassEncoderRelease> pass_;
  std::vector<std::int32_t> arguments_;
  std::uint64_t uploaded_ = 0;
};

}  // namespace tl_wgpu
