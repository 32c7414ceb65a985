#include "backend.hpp"

#include <algorithm>

#include "elementwise.hpp"
#include "program.hpp"
#include "reduce.hpp"

namespace tl_wgpu {
namespace {

constexpr WGPUBufferUsage tensor_usage =
    WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

/// As faults.wgsl writes it.
struct FaultWords {
  std::uint32_t is_taken;
  std::uint32_t op;
  std::int64_t index;
  std::int32_t axis;
  std::int32_t extent;
};

}  // namespace

int Backend::count() {
  if (adapters().empty()) {
    tl::fail(tl::ErrorKind::device,
             "there is no adapter; install the GPU's Vulkan driver, or Mesa's software one");
  }
  return static_cast<int>(adapters().size());
}

Backend::Backend(const tl_host* host, int index)
    : DeviceBackend(host), context_(adapters().at(index)) {}

std::unique_lock<std::mutex> Backend::take_turn() {
  refuse_forked_child();
  return std::unique_lock(mutex_);
}

void* Backend::allocate(std::uint64_t bytes) {
  constexpr std::uint64_t most_held = 256 << 20;
  const auto lock = take_turn();
  if (released_bytes_ > most_held) {
    released_bytes_ = 0;
    queue_.wait();
  }
  return new Buffer{context_.make_buffer(bytes, tensor_usage)};
}

void Backend::release(void* handle) noexcept {
  const std::unique_ptr<Buffer> buffer(static_cast<Buffer*>(handle));
  released_bytes_ += wgpuBufferGetSize(buffer->handle.get());
}

void Backend::transfer(const tl::MutableTensor& target, const tl::Tensor& source) {
  const std::size_t bytes = source.numel() * tl::size_of(source.dtype());
  const auto fetch = [&](void* to) {
    Backend& owner = of(source);
    const auto lock = owner.take_turn();
    owner.queue_.download({static_cast<std::byte*>(to), bytes}, buffer_of(source),
                          source.handle()->view.byte_offset);
  };
  if (target.is_on_cpu()) return fetch(target.mutable_bytes());
  std::vector<std::byte> from_other_adapter(source.is_on_cpu() ? 0 : bytes);
  if (!source.is_on_cpu()) fetch(from_other_adapter.data());
  const void* first = source.is_on_cpu() ? source.bytes() : from_other_adapter.data();
  const auto lock = take_turn();
  queue_.upload(buffer_of(target), {static_cast<const std::byte*>(first), bytes});
}

void Backend::wait() {
  const auto lock = take_turn();
  faults_.for_each_place([&](FaultBuffer& place) { read_fault(place); });
  queue_.wait();
  released_bytes_ = 0;
}

void Backend::report() { faults_.throw_if_any(); }

Backend::FaultBuffer::FaultBuffer(Context& context)
    : buffer{context.make_buffer(sizeof(FaultWords), tensor_usage)} {}

void Backend::read_fault(FaultBuffer& place) {
  if (!std::exchange(place.is_unread, false)) return;
  FaultWords words{};
  const auto bytes = std::as_writable_bytes(std::span(&words, 1));
  queue_.download(bytes, place.buffer, 0);
  if (words.is_taken == 0) return;
  if (place.seen.op == nullptr) {
    place.seen = {op_names_.at(words.op).c_str(), words.index, words.axis, words.extent};
  }
  words = {};
  queue_.upload(place.buffer, bytes);
}

std::int32_t Backend::number_of(const char* op) {
  const auto lock = take_turn();
  const auto number = std::ranges::find(op_names_, op) - op_names_.begin();
  if (number == std::ssize(op_names_)) op_names_.emplace_back(op);
  return static_cast<std::int32_t>(number);
}

void Backend::launch(Launch kernel) {
  const auto lock = take_turn();
  const Pipeline& pipeline = context_.pipeline_for(kernel.source, kernel.bindings);
  for (Buffer*& buffer : kernel.buffers) {
    if (buffer != nullptr) continue;
    FaultBuffer& place = faults_.own_place(context_);
    place.is_unread = true;
    buffer = &place.buffer;
  }
  queue_.dispatch(pipeline, kernel.arguments, kernel.buffers, kernel.groups);
}

void Backend::copy(const tl::MutableTensor& target, const tl::Tensor& source) {
  map_element(target, {source}, "x0");
}

void Backend::sum_to(const tl::MutableTensor& target, const tl::Tensor& source) {
  reduce_axes(Reduction::sum, target, source, gpu::axes_summed(source.shape(), target.shape()));
}

void Backend::run(const tl_program& program, Handles inputs, Handles outputs) {
  run_program(program, inputs, outputs);
}

}  // namespace tl_wgpu
