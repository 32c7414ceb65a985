// Cards, streams and memory.

#include <cuda.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "emulator.hpp"

struct CUctx_st {
  int card;
};
struct CUstream_st {
  int card;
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

struct Machine {
  std::mutex mutex;
  std::vector<std::function<void()>> queue;  // one for all streams, which keeps every order
  std::map<void*, std::pair<void*, std::size_t>> mappings;
};

Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

void flush() {
  const std::lock_guard lock(machine().mutex);
  for (const auto& work : std::exchange(machine().queue, {})) work();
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
  machine().queue.push_back(std::move(work));
  const bool is_full = machine().queue.size() >= 1024;
  lock.unlock();
  if (is_full) flush();
  return cudaSuccess;
}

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
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  const std::lock_guard lock(machine().mutex);
  return machine().queue.empty() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  flush();
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* /*event*/, unsigned /*flags*/) {
  return cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t stream) {
  return emulator::enqueue(stream, [] {});
}
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/,
                                unsigned /*flags*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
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

/// Aligned to only 16 bytes, so that it ends just before a page that cannot be touched.
cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  if (current == nullptr || pool->card != current->card) return cudaErrorInvalidValue;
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

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return emulator::enqueue(stream, [memory] {
    const auto [mapping, bytes] = machine().mappings.at(memory);
    machine().mappings.erase(memory);
    munmap(mapping, bytes);
  });
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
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
