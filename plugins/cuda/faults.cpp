#include "faults.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "status.hpp"

namespace tl_cuda {
namespace {

std::uint64_t thread_serial() {
  static std::atomic<std::uint64_t> last = 0;
  thread_local const std::uint64_t serial = ++last;
  return serial;
}

[[noreturn]] void throw_fault(const Fault& fault) {
  constexpr const char* late = " (an earlier call, which failed on the GPU)";
  if (fault.axis < 0)
    tl::fail(tl::ErrorKind::value, "[", fault.op, "] integer division by zero", late);
  tl::fail(tl::ErrorKind::value, "[", fault.op, "] index ", fault.index,
           fault.index == std::numeric_limits<long long>::max() ? " or more" : "",
           " is out of range for axis ", fault.axis, " of x, whose extent is ", fault.extent, late);
}

}  // namespace

FaultSite Faults::site(const char* op) {
  const std::lock_guard lock(mutex_);
  auto found = slots_.find(std::this_thread::get_id());
  if (found == slots_.end()) {
    void* memory = nullptr;
    void* on_card = nullptr;
    check(cudaHostAlloc(&memory, sizeof(Fault), cudaHostAllocMapped), "allocate room for errors");
    check(cudaHostGetDevicePointer(&on_card, memory, 0), "map the room for errors");
    const Slot slot{new (memory) Fault{}, static_cast<Fault*>(on_card)};
    found = slots_.emplace(std::this_thread::get_id(), slot).first;
  }
  Slot& slot = found->second;
  if (std::exchange(slot.launcher, thread_serial()) != thread_serial()) slot.seen_by_others = {};
  return {slot.on_card, op};
}

bool Faults::has_any() {
  const std::lock_guard lock(mutex_);
  return std::any_of(slots_.begin(), slots_.end(), [](const auto& entry) {
    const Slot& slot = entry.second;
    return slot.fault->op != nullptr ||
           (slot.seen_by_others.op != nullptr && slot.launcher == thread_serial());
  });
}

void Faults::throw_if_any() {
  const std::lock_guard lock(mutex_);
  for (auto& [thread, slot] : slots_) {
    const bool is_own = slot.launcher == thread_serial();
    if (is_own && slot.seen_by_others.op != nullptr)
      throw_fault(std::exchange(slot.seen_by_others, {}));
    if (slot.fault->op == nullptr) continue;
    const Fault fault = std::exchange(*slot.fault, {});
    if (!is_own) slot.seen_by_others = fault;
    throw_fault(fault);
  }
}

void Faults::free_slots() {
  for (const auto& [thread, slot] : slots_) check(cudaFreeHost(slot.fault), "free pinned memory");
}

}  // namespace tl_cuda
