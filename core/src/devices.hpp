#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "accelerator.hpp"
#include "tl/description.hpp"

namespace tl::core {

class Runtime;

/// A registry's open devices. They outlast its catalog, since tensors do.
class Devices {
 public:
  Devices(Runtime& runtime, std::size_t cache_bytes)
      : runtime_(runtime), cache_bytes_(cache_bytes) {}

  /// "cpu", "cuda" or "cuda:1". Loads its plugin and opens it, if this is the first use.
  Accelerator* find(std::string_view name);
  /// One that is open. It takes no lock, as kernels come here for their stream.
  Accelerator* at(tl_device device) const;
  /// Every device that a manifest names. This loads their plugins.
  std::vector<DeviceStatus> survey() const;

  void synchronize() const;
  /// These two take in the CPU. The limit also holds for devices that open later.
  void for_each_allocator(const std::function<void(Allocator&)>& action);
  void set_cache_limit(std::size_t bytes);
  /// Has each device give the memory that it has pooled back to its driver.
  void trim() const;

 private:
  struct Entry {
    Accelerator accelerator;
    const Entry* earlier;
  };

  Accelerator* find_open(std::string_view name, std::int32_t index) const;
  Accelerator* open(const Provided<tl_device_def>& def, std::int32_t index);

  template <class Matches>
  Accelerator* first_open(Matches matches) const {
    for (const Entry* entry = newest_; entry != nullptr; entry = entry->earlier) {
      if (matches(entry->accelerator)) return const_cast<Accelerator*>(&entry->accelerator);
    }
    return nullptr;
  }

  Runtime& runtime_;
  std::atomic<std::size_t> cache_bytes_;
  std::mutex open_mutex_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::atomic<const Entry*> newest_ = nullptr;
};

}  // namespace tl::core
