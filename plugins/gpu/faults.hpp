#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <thread>
#include <tl/error.hpp>
#include <utility>

#include "append_only_map.hpp"
#include "fault.hpp"

namespace gpu {

/// One device's deferred errors. Each thread has its own slot, so that another thread's wait, which
/// reports the fault too, does not hide it from the thread that caused it. A `Place` is where
/// kernels write one, and its `fault()` is what the CPU sees of that after a wait.
template <class Place>
class Faults {
 public:
  /// For a kernel that this thread is about to launch. The arguments make a new Place. Only a
  /// thread's first call takes a lock.
  Place& own_place(auto&&... arguments) {
    const std::thread::id thread = std::this_thread::get_id();
    Slot& slot = slots_.find_or_add(0, thread, [&] { return Slot(arguments...); });
    if (slot.launcher == thread_serial()) return slot.place;
    const std::lock_guard lock(mutex_);
    slot.launcher = thread_serial();
    slot.seen_by_others = {};
    return slot.place;
  }

  bool has_any() {
    const std::lock_guard lock(mutex_);
    bool found = false;
    slots_.for_each([&](Slot& slot) {
      found = found || slot.place.fault().op != nullptr ||
              (slot.seen_by_others.op != nullptr && slot.launcher == thread_serial());
    });
    return found;
  }

  void throw_if_any() {
    const std::lock_guard lock(mutex_);
    slots_.for_each([](Slot& slot) {
      const bool is_own = slot.launcher == thread_serial();
      if (is_own && slot.seen_by_others.op != nullptr)
        throw_fault(std::exchange(slot.seen_by_others, {}));
      if (slot.place.fault().op == nullptr) return;
      const Fault fault = std::exchange(slot.place.fault(), {});
      if (!is_own) slot.seen_by_others = fault;
      throw_fault(fault);
    });
  }

  void for_each_place(auto visit) {
    const std::lock_guard lock(mutex_);
    slots_.for_each([&](Slot& slot) { visit(slot.place); });
  }

 private:
  struct Slot {
    explicit Slot(auto&... arguments) : place(arguments...) {}

    Place place;
    Fault seen_by_others{};
    std::atomic<std::uint64_t> launcher = 0;  // a thread's id is reused once it ends, but not this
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
  AppendOnlyMap<std::thread::id, Slot, 1> slots_;
};

}  // namespace gpu
