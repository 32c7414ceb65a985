// Cards, streams, graphs and memory.

#include <cuda.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "emulator.hpp"

struct CUctx_st {
  int card;
};
struct CUgraph_st {
  std::vector<std::function<void()>> work;
  std::set<void*> allocated;
  bool is_broken = false;
};
struct CUgraphExec_st {
  std::vector<std::function<void()>> work;
};
struct CUstream_st {
  int card;
  cudaGraph_t capture = nullptr;
};
struct CUevent_st {
  cudaGraph_t recorded_in = nullptr;
};
struct CUmemPoolHandle_st {
  int card;
};

namespace {

constexpr std::size_t card_memory = std::size_t{16} << 30;
constexpr std::size_t guard_bytes = 64 << 10;
constexpr std::size_t most_rubbish = 16 << 20;

std::array<CUctx_st, 2> contexts{{{0}, {1}}};
thread_local CUcontext current = nullptr;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
std::atomic<int> event_count = 0;

struct Machine {
  std::mutex mutex;
  std::vector<std::function<void()>> queue;  // one for all streams, which keeps every order
  std::map<void*, std::pair<void*, std::size_t>> mappings;
  std::set<cudaGraph_t> captures;  // in progress
};

Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

void flush() {
  const std::lock_guard lock(machine().mutex);
  for (const auto& work : std::exchange(machine().queue, {})) work();
}

cudaGraph_t capture_on(cudaStream_t stream) {
  return stream != nullptr ? stream->capture : nullptr;
}

/// For a call that no mode allows during a capture.
cudaError_t break_captures() {
  const std::lock_guard lock(machine().mutex);
  for (cudaGraph_t capture : machine().captures) capture->is_broken = true;
  return machine().captures.empty() ? cudaSuccess : cudaErrorStreamCaptureUnsupported;
}

/// Aligned to only 16 bytes, so that it ends just before a page that cannot be touched.
cudaError_t map_memory(void** memory, std::size_t bytes) {
  if (bytes > card_memory) return cudaErrorMemoryAllocation;
  const std::size_t usable = (bytes + 4095) / 4096 * 4096;
  auto* mapping = static_cast<char*>(mmap(nullptr, usable + 2 * guard_bytes, PROT_NONE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (mapping == MAP_FAILED ||
      mprotect(mapping + guard_bytes, usable, PROT_READ | PROT_WRITE) != 0) {
    return cudaErrorMemoryAllocation;
  }
  *memory = mapping + guard_bytes + (usable - bytes) / 16 * 16;
  std::memset(*memory, 0xcd, bytes < most_rubbish ? bytes : 0);
  const std::lock_guard lock(machine().mutex);
  machine().mappings[*memory] = {mapping, usable + 2 * guard_bytes};
  return cudaSuccess;
}

void unmap_memory(void* memory) {
  const auto [mapping, bytes] = machine().mappings.at(memory);
  machine().mappings.erase(memory);
  munmap(mapping, bytes);
}

CUresult get_current(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

}  // namespace

cudaError_t emulator::enqueue(cudaStream_t stream, std::function<void()> work) {
  if (current == nullptr || (stream != nullptr && stream->card != current->card)) {
    return cudaErrorInvalidResourceHandle;
  }
  std::unique_lock lock(machine().mutex);
  if (cudaGraph_t capture = capture_on(stream)) {
    capture->work.push_back(std::move(work));
    return capture->is_broken ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  }
  machine().queue.push_back(std::move(work));
  const bool is_full = machine().queue.size() >= 1024;
  lock.unlock();
  if (is_full) flush();
  return cudaSuccess;
}

cudaError_t emulator::forbid_during_capture() {
  return capture_mode == cudaStreamCaptureModeRelaxed ? cudaSuccess : break_captures();
}

int emulator::events_made() { return event_count; }
const void* emulator::own_mutex() { return machine().mutex.native_handle(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "emulated"; }
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "misuse";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  *function = name == std::string_view("cuCtxGetCurrent")   ? reinterpret_cast<void*>(get_current)
              : name == std::string_view("cuCtxSetCurrent") ? reinterpret_cast<void*>(set_current)
                                                            : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = contexts.size();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int card) {
  current = &contexts.at(card);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* card) {
  *card = current != nullptr ? current->card : 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int card) {
  *properties = {.name = "emulated card", .totalGlobalMem = card_memory, .major = 8 + card};
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* available, std::size_t* total) {
  *available = *total = card_memory;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int card) {
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? 8 + card : 0;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  if (current == nullptr) return cudaErrorDeviceUninitialized;
  *stream = new CUstream_st{current->card};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* card) {
  *card = stream != nullptr ? stream->card : current->card;
  return break_captures();
}

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  const std::lock_guard lock(machine().mutex);
  return machine().queue.empty() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  const cudaError_t status = break_captures();
  if (status == cudaSuccess) flush();
  return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  ++event_count;
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->recorded_in = capture_on(stream);
  return emulator::enqueue(stream, [] {});
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return event->recorded_in == capture_on(stream) ? cudaSuccess : break_captures();
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status =
      capture_on(stream) != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (stream == nullptr || stream->capture != nullptr || mode != cudaStreamCaptureModeGlobal)
    return cudaErrorInvalidValue;
  const std::lock_guard lock(machine().mutex);
  machine().captures.insert(stream->capture = new CUgraph_st);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(machine().mutex);
  machine().captures.erase(*graph = std::exchange(stream->capture, nullptr));
  if (!(*graph)->is_broken) return cudaSuccess;
  delete std::exchange(*graph, nullptr);
  return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *runnable = new CUgraphExec_st{graph->work};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return emulator::enqueue(stream, [work = runnable->work] {
    for (const auto& node : work) node();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  delete runnable;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (const cudaError_t status = emulator::forbid_during_capture(); status != cudaSuccess)
    return status;
  *pool = new CUmemPoolHandle_st{properties->location.id};
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t /*kept*/) {
  return current != nullptr && pool->card == current->card ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  delete pool;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  if (current == nullptr || pool->card != current->card) return cudaErrorInvalidValue;
  if (capture_on(stream) == nullptr && break_captures() != cudaSuccess)
    return cudaErrorStreamCaptureUnsupported;
  const cudaError_t status = map_memory(memory, bytes);
  if (status == cudaSuccess && capture_on(stream) != nullptr)
    stream->capture->allocated.insert(*memory);
  return status;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (capture_on(stream) == nullptr) {
    if (const cudaError_t status = break_captures(); status != cudaSuccess) return status;
    return emulator::enqueue(stream, [memory] { unmap_memory(memory); });
  }
  // A graph's own memory stays mapped for its replays. Freeing older memory fails, harmlessly.
  return stream->capture->allocated.contains(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const cudaError_t status = break_captures();
  return status != cudaSuccess ? status : map_memory(memory, bytes);
}

cudaError_t cudaFree(void* memory) {
  if (const cudaError_t status = cudaStreamSynchronize(nullptr); status != cudaSuccess)
    return status;
  const std::lock_guard lock(machine().mutex);
  unmap_memory(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  if (const cudaError_t status = emulator::forbid_during_capture(); status != cudaSuccess)
    return status;
  *memory = operator new(bytes);
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** on_card, void* memory, unsigned /*flags*/) {
  *on_card = memory;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return emulator::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_card*/, const void* from, int /*from_card*/,
                                std::size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
