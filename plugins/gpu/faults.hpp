#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <tl/error.hpp>
#include <utility>

#include "fault.hpp"

namespace gpu {

/// One device's deferred errors. Each thread has its own slot, so that another thread's wait, which
/// reports the fault too, does not hide it from the thread that caused it. A `Place` is where
/// kernels write one, and its `fault()` is what the CPU sees of that after a wait.
template <class Place>
class Faults {
 public:
  /// For a kernel that this thread is about to launch. The arguments make a new Place.
  Place& own_place(auto&&... arguments) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_.try_emplace(std::this_thread::get_id(), arguments...).first->second;
    if (std::exchange(slot.launcher, thread_serial()) != thread_serial()) slot.seen_by_others = {};
    return slot.place;
  }

  bool has_any() {
    const std::lock_guard lock(mutex_);
    return std::any_of(slots_.begin(), slots_.end(), [](auto& entry) {
      Slot& slot = entry.second;
      return slot.place.fault().op != nullptr ||
             (slot.seen_by_others.op != nullptr && slot.launcher == thread_serial());
    });
  }

  void throw_if_any() {
    const std::lock_guard lock(mutex_);
    for (auto& [thread, slot] : slots_) {
      const bool is_own = slot.launcher == thread_serial();
      if (is_own && slot.seen_by_others.op != nullptr)
        throw_fault(std::exchange(slot.seen_by_others, {}));
      if (slot.place.fault().op == nullptr) continue;
      const Fault fault = std::exchange(slot.place.fault(), {});
      if (!is_own) slot.seen_by_others = fault;
      throw_fault(fault);
    }
  }

  void for_each_place(auto visit) {
    const std::lock_guard lock(mutex_);
    for (auto& [thread, slot] : slots_) visit(slot.place);
  }

 private:
  struct Slot {
    explicit Slot(auto&... arguments) : place(arguments...) {}

    Place place;
    Fault seen_by_others{};
    std::uint64_t launcher = 0;  // a thread's id is reused once it ends, but not this
  };

  static std::uint64_t thread_serial() {
    static std::atomic<std::uint64_t> last = 0;
    thread_local const std::uint64_t serial = ++last;
    return serial;
  }

  [[noreturn]] static void throw_fault(const Fault& fault) {
    constexpr const char* late = " (an earlier call, which failed on the GPU)";
    if (fault.axis < 0)
      tl::fail(tl::ErrorKind::value, "[", fault.op, "] integer division by zero", late);
    tl::fail(tl::ErrorKind::value, "[", fault.op, "] index ", fault.index,
             fault.index == std::numeric_limits<long long>::max() ? " or more" : "",
             " is out of range for axis ", fault.axis, " of x, whose extent is ", fault.extent,
             late);
  }

  std::mutex mutex_;
  std::map<std::thread::id, Slot> slots_;
};

}  // namespace gpu
