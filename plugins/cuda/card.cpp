#include "card.hpp"

#include <cstdlib>
#include <limits>
#include <string_view>

#include "capture.hpp"
#include "copy.hpp"
#include "reduce.hpp"
#include "status.hpp"

namespace tl_cuda {
namespace {

/// A registry with static storage outlives CUDA, which must then not be called at all.
std::atomic<bool> is_exiting = false;

/// Once CUDA has started, so that this comes before its own shutdown.
void watch_for_exit() {
  [[maybe_unused]] static const int registered = std::atexit([] { is_exiting = true; });
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int attribute(cudaDeviceAttr which, int card) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, card), "describe the card");
  return value;
}

int architecture_of(int card) {
  const int architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor, card) +
                           attribute(cudaDevAttrComputeCapabilityMinor, card);
  if (architecture < 75) {
    tl::fail(tl::ErrorKind::device, "the card is sm_", architecture,
             ", and tl needs sm_75 or later");
  }
  return architecture;
}

bool tf32_is_asked_for() {
  const char* setting = std::getenv("TL_CUDA_TF32");
  const std::string_view text = setting != nullptr ? setting : "";
  if (!text.empty() && text != "0" && text != "1") {
    tl::fail(tl::ErrorKind::argument, "TL_CUDA_TF32 must be 0 or 1; got '", text, "'");
  }
  return text == "1";
}

}  // namespace

int Card::count() {
  int cards = 0;
  const cudaError_t status = cudaGetDeviceCount(&cards);
  if (status == cudaErrorInsufficientDriver) {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "read the driver's version");
    if (driver == 0) tl::fail(tl::ErrorKind::device, "no NVIDIA driver is installed");
    tl::fail(tl::ErrorKind::device, "the NVIDIA driver is for CUDA ", version_text(driver),
             ", and this plugin was built for ", version_text(CUDART_VERSION));
  }
  check(status, "find a card");
  return cards;
}

std::string Card::describe(int index) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, index), "describe the card");
  return std::string(card.name) + ", sm_" + std::to_string(10 * card.major + card.minor) + ", " +
         std::to_string(card.totalGlobalMem >> 20) + " MiB";
}

Card::Card(const tl_host* host, int index)
    : DeviceBackend(host),
      allows_tf32(tf32_is_asked_for()),
      index_(index),
      context_(start_context(index)),
      generated_(host, architecture_of(index)) {
  watch_for_exit();
  try {
    const InContext current(context_);
    const RelaxedCapture relaxed;
    std::size_t free_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes_), "describe the card");
    check(cudaStreamCreateWithFlags(&own_stream_, cudaStreamNonBlocking), "make a stream");
    stream_ = own_stream_;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index;
    check(cudaMemPoolCreate(&pool_, &properties), "make a memory pool");
    // By default a pool gives its memory back at every wait.
    std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep),
          "set up the pool");
  } catch (...) {
    close();
    throw;
  }
}

template <class Body>
void Card::without_throwing(const Body& body) noexcept {
  if (is_exiting) return;
  try {
    const InContext current(context_);
    body();
  } catch (const std::exception& error) {
    host()->log(host(), TL_LOG_WARNING, error.what());
  }
}

void Card::close() noexcept {
  if (own_stream_ == nullptr) return;
  without_throwing([&] {
    check(cudaStreamSynchronize(stream_), "finish its work");
    faults.for_each_place([](MappedFault& place) { place.free(); });
    if (pool_ != nullptr) check(cudaMemPoolDestroy(pool_), "free the memory pool");
    check(cudaStreamDestroy(own_stream_), "free the stream");
  });
}

void* Card::allocate(std::uint64_t bytes) {
  const InContext current(context_);
  void* memory = nullptr;
  // A pool would first take all that is free, from other programs too.
  cudaError_t status = cudaErrorMemoryAllocation;
  if (bytes <= total_bytes_) status = cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_);
  if (bytes <= total_bytes_ && status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    wait_for(stream_);  // for the frees that are still queued
    status = cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_);
  }
  if (status != cudaSuccess) {
    check(
        status,
        ("allocate " + std::to_string(bytes) + " bytes on cuda:" + std::to_string(index_)).c_str());
  }
  return memory;
}

void Card::release(void* handle) noexcept {
  without_throwing([&] { check(cudaFreeAsync(handle, stream_), "free memory"); });
}

void Card::trim() {
  const InContext current(context_);
  wait_for(stream_);  // for the frees that are still queued
  check(cudaMemPoolTrimTo(pool_, 0), "free the pool's memory");
}

void Card::transfer(const tl::MutableTensor& target, const tl::Tensor& source) {
  void* to = const_cast<void*>(target.device_bytes());
  const auto bytes = static_cast<std::size_t>(source.numel() * tl::size_of(source.dtype()));
  const InContext current(context_);
  cudaStream_t stream = call_stream();
  refuse_if_capturing(stream);
  if (source.is_on_cpu() || target.is_on_cpu()) {
    check(cudaMemcpyAsync(to, source.device_bytes(), bytes,
                          source.is_on_cpu() ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                          stream),
          "copy to or from the card");
  } else {
    check(cudaMemcpyPeerAsync(to, target.device().index, source.device_bytes(),
                              source.device().index, bytes, stream),
          "copy between cards");
  }
  wait();
}

void Card::wait() { wait_for(call_stream()); }

void Card::wait_for(cudaStream_t stream) {
  if (is_exiting) return;
  const InContext current(context_);
  refuse_if_capturing(stream);
  check(cudaStreamSynchronize(stream), "finish its work");
}

void Card::report() {
  if (!faults.has_any()) return;
  wait();  // another thread's kernel may be writing one still
  faults.throw_if_any();
}

void Card::copy(const tl::MutableTensor& target, const tl::Tensor& source) {
  const InContext current(context_);
  copy_elements(target, source);
}

void Card::sum_to(const tl::MutableTensor& target, const tl::Tensor& source) {
  const InContext current(context_);
  reduce_axes(Reduction::sum, target, source, gpu::axes_summed(source.shape(), target.shape()));
}

void Card::run(const tl_program& program, Handles inputs, Handles outputs) {
  const InContext current(context_);
  generated_.launch(program, inputs, outputs, call_stream(), faults);
}

void Card::set_stream(void* stream) {
  auto* next = static_cast<cudaStream_t>(stream);
  if (next == stream_) return;
  if (next == cudaStreamPerThread) {
    tl::fail(tl::ErrorKind::device,
             "cudaStreamPerThread is another stream on each thread, and a registry needs one");
  }
  const InContext current(context_);
  int owner = 0;
  check(cudaStreamGetDevice(next, &owner), "look at the stream");
  if (owner != index_) {
    tl::fail(tl::ErrorKind::device, "the stream is of card ", owner, ", not of card ", index_);
  }
  cudaEvent_t handover = nullptr;
  check(cudaEventCreateWithFlags(&handover, cudaEventDisableTiming), "make an event");
  cudaError_t status = cudaEventRecord(handover, stream_);
  if (status == cudaSuccess) status = cudaStreamWaitEvent(next, handover, 0);
  check(cudaEventDestroy(handover), "free an event");
  check(status, "order the new stream after the old");
  stream_ = next;
}

}  // namespace tl_cuda
