#pragma once

#include <atomic>
#include <mutex>
#include <string_view>
#include <vector>

#include "tensor/accelerator.hpp"
#include "tl/description.hpp"

namespace tl::core {

class Runtime;

/// A registry's open devices. They outlast its catalog, since tensors do.
class Devices {
 public:
  Devices(Runtime& runtime, std::size_t cache_bytes)
      : runtime_(runtime), cache_bytes_(cache_bytes) {}
  ~Devices() { delete newest_; }

  /// "cpu", "cuda" or "cuda:1". Loads its plugin and opens it, if this is the first use.
  Accelerator* find(std::string_view name);
  /// Null for the CPU, and for one that is not open. It takes no lock, as every kernel comes here.
  Accelerator* if_open(tl_device device) const;
  /// The same, but it refuses one that is not open.
  Accelerator* at(tl_device device) const;
  /// Every device that a manifest names. This loads their plugins.
  std::vector<DeviceStatus> survey() const;

  /// Calls one function of each open device that has it.
  void call_each(tl_status (*tl_device_def::*function)(void*)) const;
  /// These two include the CPU. The limit also holds for devices that open later.
  void for_each_allocator(const std::function<void(Allocator&)>& action);
  void set_cache_limit(std::size_t bytes);

 private:
  Accelerator* open(const Provided<tl_device_def>& def, std::int32_t index);
  Accelerator* first_open(const auto& matches) const {
    Accelerator* open = newest_;
    while (open != nullptr && !matches(*open)) open = open->earlier.get();
    return open;
  }

  Runtime& runtime_;
  std::atomic<std::size_t> cache_bytes_;
  std::mutex open_mutex_;
  std::atomic<Accelerator*> newest_ = nullptr;
};

}  // namespace tl::core
