#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "device/fault.hpp"

namespace tl_cuda {

/// One card's deferred errors. Each thread has its own slot, so that another thread's wait, which
/// reports the fault too, does not hide it from the thread that caused it.
class Faults {
 public:
  /// For a kernel that this thread is about to launch. `op` must outlive this object.
  FaultSite site(const char* op);
  /// These two are for after a wait for the card.
  bool has_any();
  void throw_if_any();
  /// Once the card is idle.
  void free_slots();

 private:
  struct Slot {
    Fault* fault = nullptr;
    Fault* on_card = nullptr;
    Fault seen_by_others{};
    std::uint64_t launcher = 0;  // a thread's id is reused once it ends, but not this
  };

  std::mutex mutex_;
  std::map<std::thread::id, Slot> slots_;
};

}  // namespace tl_cuda
