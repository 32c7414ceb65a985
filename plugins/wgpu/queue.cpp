#include "queue.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <tl/shape.hpp>
#include <utility>

namespace tl_wgpu {
namespace {

/// WebGPU's largest alignment for a kernel's arguments, so a batch is at most 256 kernels.
constexpr std::size_t argument_alignment = 256;
constexpr std::size_t argument_bytes = 64 << 10;
/// How much a transfer stages at a time.
constexpr std::uint64_t piece_bytes = 16 << 20;
/// Each write has a staging buffer of its own until it is submitted, however small it is.
constexpr std::uint64_t least_staged_bytes = 16 << 10;

}  // namespace

Queue::Queue(Context& context)
    : context_(context),
      queue_(wgpuDeviceGetQueue(context.device())),
      argument_buffer_(
          context.make_buffer(argument_bytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)) {}

WGPUCommandEncoder Queue::encoder() {
  if (!encoder_) encoder_.reset(wgpuDeviceCreateCommandEncoder(context_.device(), nullptr));
  context_.check_vital();
  return encoder_.get();
}

void Queue::dispatch(const Pipeline& pipeline, std::span<const std::int32_t> arguments,
                     std::span<Buffer* const> buffers, std::int64_t groups) {
  if (4 * arguments_.size() + arguments.size_bytes() > argument_bytes) submit(false);
  std::vector<WGPUBindGroupEntry> entries{{.buffer = argument_buffer_.get(),
                                           .offset = 4 * arguments_.size(),
                                           .size = arguments.size_bytes()}};
  for (Buffer* buffer : buffers) {
    buffer->latest_batch = batch_;
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .buffer = buffer->handle.get(),
                       .size = WGPU_WHOLE_SIZE});
  }
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipeline.layout.get(), .entryCount = entries.size(), .entries = entries.data()};
  const Owned<WGPUBindGroup, wgpuBindGroupRelease> group(
      wgpuDeviceCreateBindGroup(context_.device(), &descriptor));
  context_.check("give a kernel its tensors");
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
  constexpr std::int64_t words = argument_alignment / 4;
  arguments_.resize(tl::divide_up(std::ssize(arguments_), words) * words);

  if (!pass_) pass_.reset(wgpuCommandEncoderBeginComputePass(encoder(), nullptr));
  wgpuComputePassEncoderSetPipeline(pass_.get(), pipeline.handle.get());
  wgpuComputePassEncoderSetBindGroup(pass_.get(), 0, group.get(), 0, nullptr);
  const std::int64_t rows =
      tl::divide_up(groups, context_.limits().maxComputeWorkgroupsPerDimension);
  wgpuComputePassEncoderDispatchWorkgroups(pass_.get(), tl::divide_up(groups, rows), rows, 1);
  context_.check_vital();
}

void Queue::end_pass() {
  if (pass_) wgpuComputePassEncoderEnd(pass_.get());
  pass_.reset();
  context_.check_vital();
}

/// Otherwise it waits for the batch before, so that the CPU is never more than two ahead.
void Queue::submit(bool waits) {
  end_pass();
  if (!arguments_.empty()) {
    wgpuQueueWriteBuffer(queue_.get(), argument_buffer_.get(), 0, arguments_.data(),
                         4 * arguments_.size());
  }
  const Owned<WGPUCommandBuffer, wgpuCommandBufferRelease> commands(
      wgpuCommandEncoderFinish(encoder(), nullptr));
  encoder_.reset();
  arguments_.clear();
  uploaded_ = 0;
  ++batch_;
  context_.run_vital([&] {
    WGPUCommandBuffer only = commands.get();
    const WGPUSubmissionIndex latest = wgpuQueueSubmitForIndex(queue_.get(), 1, &only);
    const WGPUSubmissionIndex awaited = waits ? latest : in_flight_;
    if (awaited != 0) wgpuDevicePoll(context_.device(), 1, &awaited);
    in_flight_ = waits ? 0 : latest;
  });
}

void Queue::wait() {
  context_.check("finish its work");
  if (encoder_ || uploaded_ != 0) return submit(true);
  if (std::exchange(in_flight_, 0) == 0) return;
  context_.run_vital([&] { wgpuDevicePoll(context_.device(), 1, nullptr); });
}

void Queue::upload(Buffer& target, std::span<const std::byte> source) {
  // A write goes ahead of the batch that is being gathered.
  if (target.latest_batch == batch_) submit(false);
  for (std::uint64_t done = 0; done < source.size();) {
    if (uploaded_ >= piece_bytes) submit(false);
    std::uint64_t bytes = std::min(source.size() - done, piece_bytes) / 4 * 4;
    std::array<std::byte, 4> last_word{};
    if (bytes == 0) std::ranges::copy(source.subspan(done), last_word.begin());
    const std::byte* from = bytes != 0 ? &source[done] : last_word.data();
    bytes = std::max<std::uint64_t>(bytes, 4);
    wgpuQueueWriteBuffer(queue_.get(), target.handle.get(), done, from, bytes);
    context_.check("copy a tensor to the device");
    done += bytes;
    uploaded_ += std::max(bytes, least_staged_bytes);
  }
}

void Queue::download(std::span<std::byte> target, Buffer& source, std::uint64_t offset) {
  for (std::uint64_t done = 0; done < target.size();) {
    const std::uint64_t skipped = (offset + done) % 4;
    const std::uint64_t bytes = std::min(target.size() - done, piece_bytes - skipped);
    const std::uint64_t staged = (skipped + bytes + 3) / 4 * 4;
    if (!staging_ || wgpuBufferGetSize(staging_.get()) < staged) {
      staging_ = context_.make_buffer(staged, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    }
    end_pass();
    wgpuCommandEncoderCopyBufferToBuffer(encoder(), source.handle.get(), offset + done - skipped,
                                         staging_.get(), 0, staged);
    submit(false);
    const void* mapped = nullptr;
    context_.run_vital([&] {
      const auto ignore = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {};
      wgpuBufferMapAsync(staging_.get(), WGPUMapMode_Read, 0, staged,
                         {nullptr, WGPUCallbackMode_AllowSpontaneous, ignore});
      wgpuDevicePoll(context_.device(), 1, nullptr);
      mapped = wgpuBufferGetConstMappedRange(staging_.get(), 0, staged);  // or else it aborts
    });
    in_flight_ = 0;
    std::memcpy(&target[done], static_cast<const std::byte*>(mapped) + skipped, bytes);
    wgpuBufferUnmap(staging_.get());
    done += bytes;
  }
}

}  // namespace tl_wgpu
